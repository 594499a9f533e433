from graphward.cli.app import app

app(prog_name="graphward")

def judge_model(evidence):
    return None

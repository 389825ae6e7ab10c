from planbox import Blocked, Json, files


def run(inputs: Json) -> Json:
    words = len(files.read_text(inputs["path"]).split())
    if words == 0:
        raise Blocked(f"{inputs['path']} has no words")
    return {"words": words}

"""The fan-out on LangGraph with its SQLite checkpointer. Usage: langgraph_fan_out.py COUNT"""

import json
import operator
import sys
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send


class Whole(TypedDict):
    count: int
    written: Annotated[list[str], operator.add]


class Item(TypedDict):
    value: int


def spread(state: Whole) -> list[Send]:
    return [Send("emit", Item(value=value)) for value in range(state["count"])]


def emit(state: Item) -> dict[str, list[str]]:
    name = f"{state['value']}.json"
    Path(name).write_text(json.dumps(state))
    return {"written": [name]}


if __name__ == "__main__":
    graph = StateGraph(Whole).add_node(emit).add_conditional_edges(START, spread)
    with SqliteSaver.from_conn_string("checkpoints.sqlite") as checkpointer:
        graph.compile(checkpointer).invoke(
            Whole(count=int(sys.argv[1]), written=[]), {"configurable": {"thread_id": "1"}}
        )

"""Writes the built-in catalogue of models, assets/models.txt, from the model data in the package pi-ai.

Usage: npm pack @earendil-works/pi-ai && scripts/catalogue.py earendil-works-pi-ai-VERSION.tgz
"""

import datetime
import json
import re
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Facts = dict[str, Any]

# Each of our presets, with the file that has its models and the names in it that count.
SOURCES = {
    "anthropic": ("anthropic", ""),
    "openai": ("openai", ""),
    "gemini": ("google", "gemini"),
    "deepseek": ("deepseek", ""),
    "groq": ("groq", ""),
    "mistral": ("mistral", ""),
    "xai": ("xai", ""),
    "openrouter": ("openrouter", "(anthropic|openai|google)/[^:]*$"),
    "azure": ("azure", ""),
    "vertex": ("google-vertex", ""),
    "vertex-claude": ("anthropic", ".*-(5|[5-9]-.|4-[6-9])$"),
    "bedrock": ("amazon-bedrock", r"(global\.|us\.|eu\.)?anthropic\."),
}
CHAT_APIS = ("anthropic", "openai-completions", "openai-responses", "azure", "google", "mistral", "bedrock")
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def price(cost: Facts) -> Facts:
    names = {"cacheRead": "cache_read", "cacheWrite": "cache_write", "inputTokensAbove": "above"}
    extras = {ours: round(cost[theirs], 6) for theirs, ours in names.items() if cost.get(theirs)}
    return {"input": round(cost["input"], 6), "output": round(cost["output"], 6), **extras}


def efforts(model: Facts) -> list[str]:
    """A level that the package does not mention is taken, unless it is one of the two highest."""
    levels = model.get("thinkingLevelMap") or {}
    taken = [name for name in EFFORTS if levels.get("off" if name == "none" else name, name not in EFFORTS[-2:])]
    if model.get("compat", {}).get("forceAdaptiveThinking"):
        taken = [name for name in taken if name != "minimal"]
    if "gemini-2.5-pro" in model["id"]:
        taken = [name for name in taken if name != "none"]
    return taken if model["reasoning"] else []


def facts(model: Facts) -> Facts:
    found = {
        "context_window": model["contextWindow"],
        "max_output": model["maxTokens"],
        "images": "image" in model["input"],
        "efforts": efforts(model),
        "edit_tool": "patch" if re.search(r"(^|/)(gpt-(4\.1|[5-9]|oss|daybreak)|o[34])", model["id"]) else "replace",
        "price": price(model["cost"]),
    }
    if tiers := model["cost"].get("tiers"):
        found["long_price"] = price(tiers[0])
    return found


def read(package: tarfile.TarFile, path: str) -> Any:
    file = package.extractfile(f"package/{path}")
    assert file, path
    return json.load(file)


def entries(package: tarfile.TarFile) -> Iterator[tuple[str, Facts]]:
    for provider, (source, names) in SOURCES.items():
        for api, models in read(package, f"dist/providers/data/{source}.json").items():
            for model in models.values():
                if api.startswith(CHAT_APIS) and re.match(names, model["id"]):
                    yield f"{provider}/{model['id']}", facts(model)


def main() -> None:
    with tarfile.open(sys.argv[1]) as package:
        version = read(package, "package.json")["version"]
        catalogue = dict(entries(package))
    today = datetime.datetime.now(datetime.UTC).date()
    lines = [f"{today} the model data of @earendil-works/pi-ai {version} (MIT)"]
    lines += [f"{name} {json.dumps(value, separators=(',', ':'))}" for name, value in catalogue.items()]
    (Path(__file__).parent.parent / "assets/models.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

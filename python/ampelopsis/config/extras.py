"""Heavy dependencies, which are imported on use."""

import importlib
import os
import shlex
import sys
from pathlib import Path
from types import ModuleType

from ampelopsis.config.settings import Sections
from ampelopsis.errors import UsageError

# As in pyproject.toml, which a wheel does not ship.
PACKAGES = {
    "browser": ["playwright>=1.53"],
    "documents": ["pypdfium2>=5", "mammoth>=1.11", "python-calamine>=0.4", "python-pptx>=1", "markdown-it-py>=3"],
    "embed": ["onnxruntime>=1.20", "tokenizers>=1.0.1", "huggingface_hub>=0.26"],
    "mcp": ["mcp>=2.4,<3", "pydantic>=2"],
    "notify": ["apprise>=2.4,<3"],
    "parquet": ["pyarrow>=19"],
    "s3": ["obstore>=0.12", "boto3>=1.28"],
}
_CHECKOUT = Path(__file__).resolve().parents[3]


def require(module: str, extra: str) -> ModuleType:
    """Imports a module that an extra brings, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(f"This needs the {extra} extra ({error}). Install it with: {_installer(extra)}") from None


def require_readers(sections: Sections) -> None:
    """Raises UsageError if any host has `documents = true` and that extra is not installed."""
    if any(named.get("documents") for named in sections.values()):
        for module in ("pypdfium2", "mammoth", "python_calamine", "pptx", "markdown_it"):
            require(module, "documents")


def _installer(extra: str) -> str:
    # `run` installs into its own .venv, which is no help to another interpreter.
    if Path(sys.prefix).resolve() == (_CHECKOUT / ".venv").resolve():
        script = "./run" if os.path.realpath(".") == str(_CHECKOUT) else str(_CHECKOUT / "run")
        return shlex.join([script, "install", extra])
    return shlex.join([sys.executable, "-m", "pip", "install", *PACKAGES[extra]])

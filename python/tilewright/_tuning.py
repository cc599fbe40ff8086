"""Tuning and exporting, through the program `tune`."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright import _tensors
from tilewright._catalog import keywords_of
from tilewright._errors import Error
from tilewright._files import PROGRAM, FilePath, KernelName, kernel_name, store_path
from tilewright._library import plain


@dataclass(frozen=True)
class Result:
    problem: dict[str, Any]
    config: dict[str, Any]
    time_us: float
    details: dict[str, Any]
    """All that `tune --json` says of it."""

    @property
    def kwargs(self) -> dict[str, Any]:
        """The config less Tilewright's own knobs: what the TileLang function accepts."""
        return keywords_of(self.config)


def _run(words: Sequence[FilePath], options: Mapping[str, Any], quiet: bool) -> dict[str, Any]:
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    command = [PROGRAM, *words, *flags, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE if quiet else None, check=False)
    if not done.stdout:
        raise Error(f"tune ended with the status {done.returncode}")
    reply: dict[str, Any] = json.loads(done.stdout)
    if "error" in reply:
        raise Error(reply["error"])
    return reply


def _saved(tensors: Mapping[str, Any], folder: Path, prefix: str) -> dict[str, str]:
    paths = {name: folder / f"{prefix}{number}.npy" for number, name in enumerate(tensors)}
    for name, path in paths.items():
        _tensors.save(tensors[name], path)
    return {name: str(path) for name, path in paths.items()}


def _expected(reference: Callable[..., Any], inputs: Mapping[str, Any], forms: list[dict[str, Any]]) -> dict[str, Any]:
    read = [form["name"] for form in forms if form["role"] == "input" or form["name"] in inputs]
    if missing := [name for name in read if name not in inputs]:
        raise Error(f"the reference needs every input, and these are not given: {', '.join(missing)}")
    answer = reference(*(_tensors.copy_of(inputs[name]) for name in read))
    if isinstance(answer, Mapping):
        return dict(answer)
    answers = list(answer) if isinstance(answer, list | tuple) else [] if answer is None else [answer]
    written = [form["name"] for form in forms if form["role"] in ("output", "updated")]
    if len(answers) != len(written):
        raise Error(f"the reference must return {', '.join(written)}, or a dict of some; it returned {len(answers)}")
    return dict(zip(written, answers, strict=True))


def tune(
    kernel: KernelName,
    inputs: Mapping[str, Any] | None = None,
    reference: Callable[..., Any] | None = None,
    *,
    problem: Mapping[str, Any] | None = None,
    space: Mapping[str, Sequence[Any]] | str | None = None,
    where: Sequence[str] | str = (),
    dynamic: Mapping[str, Sequence[int]] | None = None,
    rtol: float | Mapping[str, float] | None = None,
    atol: float | Mapping[str, float] | None = None,
    budget: int | None = None,
    seconds: float | None = None,
    device: str | None = None,
    threads: int | None = None,
    db: FilePath | None = None,
    quiet: bool = False,
    **job_keys: Any,
) -> Result:
    """Tunes one problem, on these tensors by their names in the kernel. Raises Error if there is no winner.

    `reference` gets copies of them in the kernel's order, and returns what the kernel should write. `problem` needs
    only what their shapes do not tell. The other keywords are those of a job file and of the command line."""
    if inputs is not None and not isinstance(inputs, Mapping):
        raise TypeError("the inputs are a dict of tensors by their names in the kernel, such as {'A': a, 'B': b}")
    given = dict(inputs or {})
    keys = {"problems": [problem or {}], "space": space, "dynamic": dynamic, "rtol": rtol, "atol": atol, **job_keys}
    job = plain({key: value for key, value in keys.items() if value is not None})
    job |= {"kernel": os.path.abspath(kernel_name(kernel)), "where": [where] if isinstance(where, str) else list(where)}
    device = device or next(map(_tensors.device_of, given.values()), None)
    options = {"device": device, "threads": threads, "db": store_path(db), "budget": budget, "seconds": seconds}
    with tempfile.TemporaryDirectory(prefix="tilewright-") as name:
        folder = Path(name)
        path = folder / "job.json"
        job["inputs"] = _saved(given, folder, "input")
        if given or reference:
            path.write_text(json.dumps(job))
            forms = _run(["plan", path], options, quiet=True)["results"][0]["tensors"]
            for form in forms:
                if form["name"] in given and (own := _tensors.type_name(given[form["name"]])) != form["dtype"]:
                    raise Error(f"'{form['name']}' is {own}, and the kernel takes {form['dtype']} for this problem")
            if reference and forms:
                job["expected"] = _saved(_expected(reference, given, forms), folder, "expected")
        path.write_text(json.dumps(job))
        (result,) = _run([path], options, quiet)["results"]
    if result["best"] is None:
        causes = [f"{failure['count']} {failure['status']}: {failure['message']}" for failure in result["failures"]]
        raise Error("\n".join([result["verdict"] or "there is no winner", *causes]))
    return Result(result["problem"], result["best"]["config"], result["best"]["time_us"], result)


def export(
    path: FilePath,
    *,
    db: FilePath | None = None,
    max_kernels: int | None = None,
    device: str | None = None,
    threads: int | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    """As `tune export --json`. Raises Error if a winner or a dynamic size is left out."""
    options = {"db": store_path(db), "max-kernels": max_kernels, "device": device, "threads": threads}
    reply = _run(["export", "-o", os.path.abspath(path)], options, quiet)
    if not reply["whole"]:
        raise Error("; ".join(reply["left_out"]) or "a dynamic size got no binary; without quiet, the warnings say why")
    return reply

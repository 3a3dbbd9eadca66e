"""`ExportedModel`: what `wordknit export DIR encoder OUT` wrote, answering as its project did."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from wordknit.errors import ProjectError, excerpt, reporting_damage
from wordknit.examples import Example, Examples
from wordknit.formats.files import PathLike
from wordknit.linking.linker import Linker
from wordknit.linking.saving import load_bundle
from wordknit.project.folder import ProjectFolder
from wordknit.project.networks import WEIGHTS_FILE
from wordknit.project.project import Project
from wordknit.runtime.devices import Device, network_device
from wordknit.runtime.threads import thread_count

if TYPE_CHECKING:
    from wordknit.inference.encoding import Encoder
    from wordknit.inference.inputs import InputProcessor
    from wordknit.tasks.prediction import Task

_UNNAMED = "task"  # format 1 saved no name, so its task answers to any


def load(path: PathLike, *, device: Device = "cpu", threads: int | None = None) -> Project:
    """Open a folder that `train` wrote, or an exported model.

    Its encoder and tasks run on `device`. `threads` is for ONNX; PyTorch has its own setting.
    """
    is_export = ProjectFolder(Path(path).expanduser()).is_export()
    return ExportedModel(path, device, threads) if is_export else Project(path, device)


class ExportedModel(Project):
    """A project with one network and, for ERNIE, its linker. In ONNX it never imports torch."""

    def __init__(self, path: PathLike, device: Device = "cpu", threads: int | None = None) -> None:
        from wordknit.inference.network import ONNX_FILE, plain_config

        self.path, self._device = Path(path).expanduser(), device
        self._place, self._threads = self.path.absolute(), thread_count(threads)
        self.uses_torch = not (self._place / ONNX_FILE).exists()
        self._check_device(device)
        self._bundled_linker, self._entity_table, self._reading = load_bundle(self._place)
        with self._reporting_damage():
            self._config = plain_config(self._place)

    def __fspath__(self) -> str:
        return str(self._place)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process opens the folder again, as a linker cannot be pickled."""
        return ExportedModel, (self._place, self._device, self._threads)

    @property
    def parts(self) -> list[str]:
        return ["linker", "encoder"] if self._bundled_linker else ["encoder"]

    @property
    def tasks(self) -> list[str]:
        return [self._reading.get("task", _UNNAMED)] if hasattr(self._config, "task") else []

    @property
    def _folder(self) -> NoReturn:  # type: ignore[override]
        """Whatever is not answered here needs a part that stayed behind."""
        held = ", ".join([*self.parts, *(f"the task {name}" for name in self.tasks)])
        raise ProjectError(
            f"{self.path} is an exported model, which has only: {held}.\n"
            "Ask this of the project that it came from."
        )

    @cached_property
    def _linker(self) -> Linker:
        return self._bundled_linker or self._folder

    @cached_property
    def _encoder(self) -> "Encoder":
        """In a task's export, this is the encoder as the task left it."""
        from wordknit.inference.encoding import Encoder

        network, processor = self._network
        return Encoder(network.base_model if self.uses_torch else network, processor)

    def _task(self, name: str) -> "Task":
        if not self.tasks or name != self._reading.get("task", name):
            held = f"It has: {self.tasks[0]}." if self.tasks else "Export one with --task."
            raise ProjectError(f"{self.path} has no task {excerpt(name)}. {held}")
        return self._only_task

    @cached_property
    def _only_task(self) -> "Task":
        from wordknit.tasks.metrics import TaskEvaluator
        from wordknit.tasks.prediction import Task
        from wordknit.tasks.predictor import TaskPredictor

        (network, processor), reading = self._network, self._reading
        predictor = TaskPredictor(network, processor.for_tasks(), processor.table)
        if "scorer" in reading:
            evaluator = TaskEvaluator(**reading["scorer"])
        else:  # format 1
            labels, has_several, *_ = predictor.pooling
            examples = Examples(self._config.task, [Example("", (label,)) for label in labels])
            evaluator = TaskEvaluator.of(examples)._replace(has_several=has_several)
        return Task(predictor, evaluator, reading["max_length"], reading["foreign_ids"])

    @cached_property
    def _network(self) -> tuple[Any, "InputProcessor"]:
        from wordknit.inference.inputs import InputProcessor
        from wordknit.inference.network import ONNX_FILE, OnnxNetwork
        from wordknit.inference.tokenizer import PlainTokenizer

        knowledge = self._bundled_linker, self._entity_table
        with self._reporting_damage():
            if self.uses_torch and not (self._place / WEIGHTS_FILE).exists():
                raise FileNotFoundError(f"it has neither {WEIGHTS_FILE} nor {ONNX_FILE}")
            processor = InputProcessor(PlainTokenizer(self._place), *knowledge, self._config)
            if not self.uses_torch:
                return OnnxNetwork(self._place, self._device, self._threads), processor
            from wordknit.encoder.saving import load_network

            role: Literal["body", "task"] = "task" if self.tasks else "body"
            network = load_network(role, self._place, *knowledge)[0]
        return network.to(network_device(self._device)), processor

    def _check_device(self, device: Device) -> None:
        from wordknit.inference.network import providers_for

        (super()._check_device if self.uses_torch else providers_for)(device)

    def _on(self, device: Device, threads: int | None) -> Project:
        threads = self._threads if threads is None else threads
        is_same = device == self._device and (self.uses_torch or threads == self._threads)
        return self if is_same else ExportedModel(self, device, threads)

    def _reporting_damage(self) -> Any:
        return reporting_damage(f"{self.path} is damaged", "Export the model again.")

"""A loaded project that answers questions off the event loop, as the commands' --json does."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from wordknit.errors import InputError, ProjectError, UnknownKeyError, excerpt, suggestion
from wordknit.examples import Example, Kind
from wordknit.progress import warn
from wordknit.project.project import Project
from wordknit.server import questions

if TYPE_CHECKING:
    from wordknit.server.batching import Batcher
    from wordknit.tasks.prediction import Task

_PREDICTIONS_AT_ONCE = 16  # then other requests get a turn
_TABLES: tuple[questions.Table, ...] = ("words", "entities")


class _Lane(ThreadPoolExecutor):
    """One thread, which works in the order of asking."""

    def __init__(self, name: str) -> None:
        super().__init__(1, f"wordknit-{name}")

    async def run(self, work: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        in_context = copy_context().run  # the request's, which may collect ambiguities
        return await asyncio.wrap_future(self.submit(in_context, work, *arguments, **keywords))


class Service:
    """Networks have a lane of their own, so that a lookup never waits for one."""

    def __init__(self, project: Project, threads: int) -> None:
        """Load everything now: the first request is then quick, and a broken part is told of."""
        self.project, self.parts = project, list[str]()
        self.tasks: dict[str, Kind] = {}
        self._tuned: dict[str, Task] = {}
        self._lookups, self._networks = _Lane("lookups"), _Lane("networks")
        self._halves = None
        if threads > 1:
            self._halves = ThreadPoolExecutor(2, "wordknit-half", _use_threads, (threads // 2,))
        self._batcher: Batcher
        if "encoder" in project.parts or project.tasks:
            self._networks.submit(_use_threads, threads).result()
        loads = [partial(self._load_part, part) for part in project.parts]
        loads += [partial(self._load_task, task) for task in project.tasks]
        for load in loads:
            try:
                load()
            except ProjectError as error:
                warn(f"one part is not served. {error}")
        if not self.parts and not self.tasks:
            self.close()
            raise ProjectError(f"{project.path} has nothing to serve. Run `wordknit train` on it.")

    def close(self) -> None:
        for lane in filter(None, (self._lookups, self._networks, self._halves)):
            lane.shutdown(wait=False, cancel_futures=True)

    async def similar(self, asked: questions.Similar) -> list[Any]:
        served = [own for own in _TABLES if own in self.parts]
        table = asked.among or asked.source or (served[0] if len(served) == 1 else None)
        if asked.crosses_tables:
            self._need("linker")
        else:
            self._need(*[table] if table else _TABLES)
        if asked.queries is None:
            options = {"among": table, "source": asked.source, "top": asked.top}
            return _dicts(await self._lookups.run(self.project.similar, asked.query, **options))
        search = partial(self.project.similar_many, asked.queries, among=table, top=asked.top)
        return [
            {"query": query, "similar": None if found is None else _dicts(found)}
            for query, found in zip(asked.queries, await self._lookups.run(search), strict=True)
        ]

    async def complete(self, asked: questions.Complete) -> list[Any]:
        self._need("entities")
        complete = partial(self._lookups.run, self.project.complete, top=asked.top)
        if asked.triples is None:
            return _dicts(await complete(asked.head, asked.relation, asked.tail))
        answers = []
        for triple in asked.triples:
            try:
                found = _dicts(await complete(*triple))
            except UnknownKeyError:
                found = None
            answers.append({"triple": triple, "completions": found})
        return answers

    async def link(self, asked: questions.Link) -> Any:
        self._need("linker")
        texts = asked.all_texts()
        found = await self._lookups.run(lambda: [self.project.link(text) for text in texts])
        answers = [
            {"text": text, "mentions": _dicts(own)} for text, own in zip(texts, found, strict=True)
        ]
        return answers[0] if asked.texts is None else answers

    async def encode(self, asked: questions.Encode) -> Any:
        self._need("encoder")
        texts = asked.all_texts()
        keys = ["pieces", "spans", *["tokens"] * asked.tokens, "entities", "sentence"]
        answers = [
            {"text": text, "mentions": _dicts(own.mentions)}
            | {key: getattr(own, key) for key in keys}
            for text, own in zip(texts, await self._batcher.encode(texts), strict=True)
        ]
        return answers[0] if asked.texts is None else answers

    async def predict(self, asked: questions.Predict) -> Any:
        if asked.task not in self.tasks:
            known = f" It has: {', '.join(self.tasks)}." if self.tasks else ""
            hint = suggestion(asked.task, self.tasks, 1) or known
            raise UnknownKeyError(f"This server has no task {excerpt(asked.task)}.{hint}")
        texts, answers = asked.all_texts(), []
        for first in range(0, len(texts), _PREDICTIONS_AT_ONCE):
            some = texts[first : first + _PREDICTIONS_AT_ONCE]
            answers += await self._networks.run(self._predictions, asked, some, first)
        return answers[0] if asked.texts is None else answers

    def _predictions(
        self, asked: questions.Predict, texts: Sequence[str | tuple[str, str]], first: int
    ) -> list[Any]:
        task, checked = self._tuned[asked.task], []
        for at, text in enumerate(texts, first):
            example = Example(text) if isinstance(text, str) else Example(text[0], second=text[1])
            try:
                checked.append(task.question(example))
            except InputError as error:
                place = "" if asked.texts is None else f"texts[{at}]: "
                raise InputError(f"{place}{error}") from None
        answers = map(asdict, task.predict(checked, asked.explain))
        return [{key: answer[key] for key in answer if key != "id"} for answer in answers]

    def _need(self, *any_of: str) -> None:
        if not set(any_of) & set(self.parts):
            served = f" It has: {', '.join(self.parts)}." if self.parts else ""
            raise ProjectError(f"This server has no {' or '.join(any_of)}.{served}")

    def _load_part(self, part: str) -> None:
        if part == "encoder":
            from wordknit.server.batching import Batcher  # with torch

            self._batcher = Batcher(self.project._encoder, self._networks, self._halves)
        elif part == "linker":
            self.project.link("")
        else:
            getattr(self.project, part)
        self.parts.append(part)

    def _load_task(self, name: str) -> None:
        self._tuned[name] = self.project._task(name)
        self.tasks[name] = self._tuned[name].scorer.kind


def _use_threads(threads: int) -> None:
    import torch

    torch.get_num_threads()  # or this thread's first use of torch takes another's latest number
    torch.set_num_threads(threads)


def _dicts(rows: Sequence[Any]) -> list[dict[str, Any]]:
    return [row._asdict() for row in rows]

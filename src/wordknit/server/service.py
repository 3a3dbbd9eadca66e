"""A loaded project that handles requests off the event loop, with the commands' --json output."""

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
from wordknit.server import schemas
from wordknit.server.examples import examples_of

if TYPE_CHECKING:
    from wordknit.server.batching import DynamicBatcher
    from wordknit.tasks.prediction import Task

_PREDICTIONS_AT_ONCE = 16  # then other requests get a turn
_LISTED_RELATIONS = 1_000
_TABLES: tuple[schemas.Table, ...] = ("words", "entities")


class _Worker(ThreadPoolExecutor):
    """One thread, with a first-in, first-out queue."""

    def __init__(self, name: str) -> None:
        super().__init__(1, f"wordknit-{name}")

    async def run(self, work: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        in_context = copy_context().run  # the request's, which may collect ambiguities
        return await asyncio.wrap_future(self.submit(in_context, work, *arguments, **keywords))


class Service:
    """Networks, searches and lookups each have a worker, so that a lookup waits for no other."""

    def __init__(self, project: Project, threads: int) -> None:
        """Load everything now: the first request is then quick, and a broken part is told of."""
        self.project, self.parts = project, list[str]()
        self.tasks: dict[str, Kind] = {}
        self._tuned: dict[str, Task] = {}
        self._lookups, self._networks = _Worker("lookups"), _Worker("networks")
        self._searches, self._halves = _Worker("searches"), None
        if threads > 1 and project.uses_torch:
            self._halves = ThreadPoolExecutor(2, "wordknit-half", _use_threads, (threads // 2,))
        self._batcher: DynamicBatcher
        if project.uses_torch and ("encoder" in project.parts or project.tasks):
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
        self.examples = examples_of(project, self.parts, self.tasks)
        has_triples = "complete" in self.examples
        self.relations = project.entities.relations.names[:_LISTED_RELATIONS] if has_triples else []

    def close(self) -> None:
        for worker in filter(None, (self._lookups, self._searches, self._networks, self._halves)):
            worker.shutdown(wait=False, cancel_futures=True)

    async def similar(self, request: schemas.Similar) -> list[Any]:
        served = [part for part in _TABLES if part in self.parts]
        table = request.among or request.source or (served[0] if len(served) == 1 else None)
        if request.crosses_tables:
            self._require("linker")
        else:
            self._require(*[table] if table else _TABLES)
        if request.queries is None:
            options = {"among": table, "source": request.source, "top": request.top}
            return _dicts(await self._lookups.run(self.project.similar, request.query, **options))
        search = partial(self.project.similar_many, request.queries, among=table, top=request.top)
        return [
            {"query": query, "similar": None if found is None else _dicts(found)}
            for query, found in zip(request.queries, await self._lookups.run(search), strict=True)
        ]

    async def complete(self, request: schemas.Complete) -> list[Any]:
        self._require("entities")
        complete = partial(
            self._lookups.run, self.project.complete, top=request.top, new=request.new
        )
        if request.triples is None:
            return _dicts(await complete(request.head, request.relation, request.tail))
        answers = []
        for triple in request.triples:
            try:
                found = _dicts(await complete(*triple))
            except UnknownKeyError:
                found = None
            answers.append({"triple": triple, "completions": found})
        return answers

    async def suggest(self, request: schemas.Suggest) -> list[Any]:
        self._require("entities")
        search = partial(self.project.suggest, request.relation, top=request.top)
        return _dicts(await self._searches.run(search))

    async def link(self, request: schemas.Link) -> Any:
        self._require("linker")
        texts, link = request.all_texts(), partial(self.project.link, types=request.types)
        answers = await self._lookups.run(
            lambda: [{"text": text, "mentions": _dicts(link(text))} for text in texts]
        )
        return answers[0] if request.texts is None else answers

    async def lookup(self, request: schemas.Lookup) -> list[Any]:
        self._require("linker")
        terms = [request.term] if request.term is not None else request.terms or []
        search = partial(self.project.lookup_many, terms, top=request.top, types=request.types)
        found = await self._lookups.run(lambda: list(map(_dicts, search())))
        if request.terms is None:
            return list(found[0])
        return [{"term": term, "matches": some} for term, some in zip(terms, found, strict=True)]

    async def encode(self, request: schemas.Encode) -> Any:
        self._require("encoder")
        texts = request.all_texts()
        keys = ["pieces", "spans", *["tokens"] * request.tokens, "entities", "sentence"]
        answers = [
            {"text": text, "mentions": _dicts(encoding.mentions)}
            | {key: getattr(encoding, key) for key in keys}
            for text, encoding in zip(texts, await self._batcher.encode(texts), strict=True)
        ]
        return answers[0] if request.texts is None else answers

    async def predict(self, request: schemas.Predict) -> Any:
        if request.task not in self.tasks:
            known = f" It has: {', '.join(self.tasks)}." if self.tasks else ""
            hint = suggestion(request.task, self.tasks, 1) or known
            raise UnknownKeyError(f"This server has no task {excerpt(request.task)}.{hint}")
        texts, answers = request.all_texts(), []
        for first in range(0, len(texts), _PREDICTIONS_AT_ONCE):
            batch = texts[first : first + _PREDICTIONS_AT_ONCE]
            answers += await self._networks.run(self._predictions, request, batch, first)
        return answers[0] if request.texts is None else answers

    def _predictions(
        self, request: schemas.Predict, texts: Sequence[str | tuple[str, str]], first: int
    ) -> list[Any]:
        task, checked = self._tuned[request.task], []
        for at, text in enumerate(texts, first):
            example = Example(text) if isinstance(text, str) else Example(text[0], second=text[1])
            try:
                checked.append(task.question(example))
            except InputError as error:
                prefix = "" if request.texts is None else f"texts[{at}]: "
                raise InputError(f"{prefix}{error}") from None
        answers = map(asdict, task.predict(checked, request.explain))
        return [{key: answer[key] for key in answer if key != "id"} for answer in answers]

    def _require(self, *any_of: str) -> None:
        if not set(any_of) & set(self.parts):
            served = f" It has: {', '.join(self.parts)}." if self.parts else ""
            raise ProjectError(f"This server has no {' or '.join(any_of)}.{served}")

    def _load_part(self, part: str) -> None:
        if part == "encoder":
            from wordknit.server.batching import DynamicBatcher

            self._batcher = DynamicBatcher(self.project._encoder, self._networks, self._halves)
        elif part == "linker":
            self.project.link("")
            self.project.lookup("term")
        elif part == "entities" and len((model := self.project.entities).relations):
            model.complete(model.vectors.keys[0], model.relations.keys[0], None)
        else:
            getattr(self.project, part)
        self.parts.append(part)

    def _load_task(self, name: str) -> None:
        self._tuned[name] = self.project._task(name)
        self.tasks[name] = self._tuned[name].evaluator.kind


def _use_threads(threads: int) -> None:
    import torch

    torch.get_num_threads()  # or this thread's first use of torch takes another's latest number
    torch.set_num_threads(threads)


def _dicts(rows: Sequence[Any]) -> list[dict[str, Any]]:
    return [row._asdict() for row in rows]

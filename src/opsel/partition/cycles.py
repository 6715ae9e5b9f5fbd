"""Finds the partitions that wait on each other."""

from collections.abc import Iterator, Sequence


def cycles(sources: Sequence[Sequence[int]]) -> list[list[int]]:
    """Return each set of vertices that wait on each other. `sources[v]` lists what v waits for.

    For example, `[[1], [0], [1]]` gives `[[0, 1]]`.

    This is Kosaraju's method, without recursion, because a model's graph can be very deep.
    """
    readers: list[list[int]] = [[] for _ in sources]
    for reader, waited_for in enumerate(sources):
        for source in waited_for:
            readers[source].append(reader)
    seen: set[int] = set()
    finished = [
        vertex for start in range(len(sources)) for vertex in _post_order(start, sources, seen)
    ]
    seen = set()
    components = [sorted(_post_order(start, readers, seen)) for start in reversed(finished)]
    return sorted(component for component in components if len(component) > 1)


def _post_order(start: int, edges: Sequence[Sequence[int]], seen: set[int]) -> Iterator[int]:
    if start in seen:
        return
    seen.add(start)
    stack = [(start, iter(edges[start]))]
    while stack:
        vertex, rest = stack[-1]
        following = next((other for other in rest if other not in seen), None)
        if following is None:
            stack.pop()
            yield vertex
        else:
            seen.add(following)
            stack.append((following, iter(edges[following])))

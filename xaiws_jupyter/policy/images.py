"""The newest-first budget for image bytes in a request."""

from collections import Counter
from collections.abc import Sequence, Set

from .items import Item, image_parts

PLACEHOLDER = "[An image was left out of this request.]"


def list_images(items: Sequence[Item]) -> list[tuple[str, int, int]]:
    """Each image's lasting name, its item's index and its own index there, oldest first."""
    seen: Counter[bytes] = Counter()
    images = []
    for index, item in enumerate(items):
        if item.image_bytes:
            seen[item.digest] += 1
            for nth in range(len(item.image_bytes)):
                images.append((f"{item.digest.hex()[:16]}.{seen[item.digest]}.{nth}", index, nth))
    return images


def over_budget(items: Sequence[Item], omitted: Set[str], budget: int) -> set[str]:
    """The images that must go as well as `omitted`. The newest stays whatever its size."""
    total, extra = 0, set()
    for name, index, nth in reversed(list_images(items)):
        if name not in omitted:
            newest = total == 0
            total += items[index].image_bytes[nth]
            if total > budget and not newest:
                extra.add(name)
    return extra


def without_images(items: Sequence[Item], omitted: Set[str]) -> list[Item]:
    """Return the items with a placeholder for each of these images."""
    dropped: dict[int, list[int]] = {}
    for name, index, nth in list_images(items) if omitted else ():
        if name in omitted:
            dropped.setdefault(index, []).append(nth)
    result = list(items)
    for index, nths in dropped.items():
        result[index] = _with_placeholders(items[index], tuple(nths))
    return result


def _with_placeholders(item: Item, nths: tuple[int, ...]) -> Item:
    if item.variant is None or item.variant[0] != nths:
        content = item.content
        parts = image_parts(content)
        for nth in nths:
            parts[nth].clear()
            parts[nth].update(type="input_text", text=PLACEHOLDER)
        item.variant = nths, Item(content)
    return item.variant[1]

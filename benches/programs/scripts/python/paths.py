"""Finds the cheapest path across a native grid."""

from game import Grid

SIZE = 80
grid = Grid(SIZE)


def turn() -> float:
    best, queue = {0: 0}, [0]
    for cell in queue:
        for beside in grid.neighbours(cell):
            cost = best[cell] + grid.cost(beside)
            if cost < best.get(beside, 99999):
                best[beside] = cost
                queue.append(beside)
    return best[SIZE * SIZE - 1]

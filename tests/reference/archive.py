"""An archive by its definition, one point at a time."""

from tests.reference.hypervolume import hypervolume


def covers(a, b):
    return all(x <= y for x, y in zip(a, b, strict=True))


class Archive:
    def __init__(self, capacity=None, reference=None):
        self.capacity = capacity
        self.reference = reference
        self.members = {}
        self.offered = 0

    def add(self, points):
        first = self.offered
        for index, point in enumerate(points, first):
            if not any(covers(member, point) for member in self.members.values()):
                self.members = {i: member for i, member in self.members.items() if not covers(point, member)}
                self.members[index] = point
        self.offered += len(points)
        if self.capacity and len(self.members) > self.capacity:
            self.thin()
        return [index in self.members for index in range(first, self.offered)]

    def thin(self):
        reference, ends = self.reference, []
        if reference is None:
            columns = list(zip(*self.members.values(), strict=True))
            reference = [max(column) + 0.1 * (max(column) - min(column) or 1) for column in columns]
            ends = [list(self.members)[column.index(min(column))] for column in columns]

        def volume_without(index):
            return hypervolume([member for i, member in self.members.items() if i != index], reference)

        while len(self.members) > self.capacity:
            droppable = [index for index in self.members if index not in ends]
            del self.members[
                max(droppable, key=lambda i: (volume_without(i), i)) if droppable else max(self.members)
            ]

"""How the role of a child follows from that of its parent."""

from attrs import frozen

from greenroom.actors._agents import bonds
from greenroom.actors._agents.roles import Role
from greenroom.kernel import ChildTerms


@frozen
class Descent:
    """While `speaker` had the conversation, it called its sub-agent `name` on these `terms`.

    It is plain data, so another process can work out the same role.
    """

    speaker: str
    name: str
    terms: ChildTerms

    def role_below(self, parent: Role) -> Role:
        """The child's role. A stand-in plays a child that the parent has lost since."""
        role = parent.children.get(self.name) or Role(name=self.name)
        return bonds.held_to(role.under(parent), self.terms)

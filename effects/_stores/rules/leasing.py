"""Who owns a tree."""

from greenroom.effects._stores.errors import LeaseLost
from greenroom.effects._stores.records import Lease, SessionKey
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.rules.tables import Tables
from greenroom.effects._stores.writes import Acquire, Erase, Evict, Release


def held_tree(tables: Tables, lease: Lease) -> TreeHead:
    """The tree that `lease` holds. Raises `LeaseLost`."""
    tree = tables.tree(lease.root)
    if tree is None or not tree.is_held_by(lease):
        raise LeaseLost(lease.root)
    return tree


def new_tree(tables: Tables, root: SessionKey) -> TreeHead:
    """Add a root session."""
    number = tables.next_number()
    tree = TreeHead(root=root, number=number)
    tables.add_session(SessionHead(key=root, number=number, root=number), tree)
    return tree


def acquire(tables: Tables, write: Acquire) -> None:
    """Give a tree its next owner."""
    lease, tree = write.lease, tables.tree(write.lease.root)
    if tree is not None and tree.is_held_by(lease):
        return
    epoch, owner = (0, None) if tree is None else (tree.epoch, tree.owner)
    is_a_child = tree is None and tables.session(lease.root) is not None
    if lease.epoch != epoch + 1 or owner not in (None, lease.owner) or is_a_child:
        raise LeaseLost(lease.root)
    tables.note_heartbeat(write.heartbeat)
    tree = tree or new_tree(tables, lease.root)
    tree.epoch, tree.owner, tree.change = lease.epoch, lease.owner, tables.next_number()


def release(tables: Tables, write: Release) -> None:
    """Leave a tree without an owner."""
    tree = tables.tree(write.lease.root)
    if tree is not None and tree.is_held_by(write.lease):
        _free(tables, tree, write.due_ms if tree.inputs == write.inputs_seen else 0)


def evict(tables: Tables, write: Evict) -> None:
    """Leave all the trees of an owner without one."""
    owner = tables.owner(write.owner)
    if owner is not None and (owner.expired or not write.only_if_expired):
        for tree in sorted(tables.remove_owner(write.owner), key=lambda tree: tree.number):
            _free(tables, tree, 0)


def _free(tables: Tables, tree: TreeHead, due_ms: int) -> None:
    tree.owner, tree.change = None, tables.next_number()
    tree.due_ms = due_ms if tree.queue else None


def erase(tables: Tables, write: Erase) -> None:
    """Remove a tree."""
    if tables.tree(write.lease.root) is not None:
        tree = held_tree(tables, write.lease)
        if write.inputs_seen not in (None, tree.inputs):
            raise LeaseLost(tree.root)
        tables.erase(tree)

"""Commands that any process leaves for a root session."""

from greenroom.effects._stores.contract.author import Author
from greenroom.effects._stores.contract.expecting import expect, land, refuse, verdicts
from greenroom.effects._stores.errors import InboxFull, LeaseLost
from greenroom.effects._stores.records import NEVER
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Erase


async def check_a_post_makes_its_session_and_waits_there(store: Store) -> None:
    author = Author()
    first, second = author.post("z"), author.post("a", "other", at_ms=9)
    await land(store, first, second, first)
    inbox = (await store.load(author.key)).inbox
    expect((inbox.letters, inbox.runs), ((first.letter, second.letter), ()))
    expect((inbox.tree.inputs, inbox.tree.due_ms), (2, None))
    [listing] = await store.sessions(None, after=0, limit=9)
    expect((listing.agent, listing.message_count, listing.updated_ms), ("desk", 0, 9))
    await land(store, author.acquire(), Erase(author.lease))
    expect((await store.inbox(author.key)).letters, ())
    expect(await store.sessions(None, after=0, limit=9), [])


async def check_a_post_is_read_once(store: Store) -> None:
    author, other = Author(), Author("other")
    read, unread = author.post("read"), author.post("unread")
    await land(store, read, unread, author.acquire(), other.acquire())
    await land(store, author.append(letters=("read",)), other.append(letters=("unread",)), read)
    inbox = await store.inbox(author.key)
    expect((inbox.letters, inbox.tree.inputs), ((unread.letter,), 2))


async def check_a_post_is_heard_by_an_owner_and_wakes_a_waiting_tree(store: Store) -> None:
    author = Author()
    await land(store, *author.until_gated("run"))
    before = await store.clock()
    await land(store, author.post("heard"))
    expect([tree.inputs for tree in await store.changed_trees(after=before, limit=9)], [1])
    await land(store, author.release(NEVER, inputs_seen=1), author.post("heard"))
    expect(await store.due_trees(None, None, by_ms=0, limit=9), [])
    await land(store, author.post("waking"))
    due = await store.due_trees(None, None, by_ms=0, limit=9)
    expect([tree.root for tree in due], [author.key])


async def check_a_full_inbox_refuses_a_post_until_one_is_read(store: Store) -> None:
    author = Author()
    posts = [author.post(str(number)) for number in range(257)]
    expect(await verdicts(store, *posts, posts[0]), [*[None] * 256, InboxFull, None])
    await land(store, Author("other").post("elsewhere"))
    await land(store, author.acquire(), author.append(letters=("0",)), posts[-1])
    expect((await store.inbox(author.key)).letters, tuple(each.letter for each in posts[1:]))


async def check_a_child_takes_no_post(store: Store) -> None:
    root = Author()
    await land(store, *root.until_calling("run"))
    child = Author("child", parent=root)
    await land(store, child.start("child"))
    await refuse(store, LeaseLost, child.post("lost"))

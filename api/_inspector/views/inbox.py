"""The requests that wait for a person."""

from xml.etree.ElementTree import Element

from greenroom._http.identity import Identity
from greenroom._inspector.reading.lists import InboxPage, Question
from greenroom._inspector.views import parts
from greenroom._inspector.views.calls import json_text
from greenroom._inspector.views.standings import Standing
from greenroom._inspector.views.wording import path_text, shortened
from greenroom._inspector.visit import address, address_of
from greenroom._timeline.markup import add
from greenroom.actors._approvals.requests import ApprovalRequest

_SECRET = "The arguments of a secret tool are not shown here. `greenroom approvals` prints them."
_LONGEST_FACT = 2000


def draw_inbox(page: InboxPage, after: int, identity: Identity) -> Element:
    """A page of them."""
    view = parts.new_view("approvals", "Approvals")
    header = add(view, "header", "heading")
    add(header, "h1", text="Approvals")
    add(header, "span", "faint", "Oldest first" if page.questions else "")
    for question in page.questions:
        add_question(view, question, identity)
    if not page.questions:
        advice = "A call that needs a person appears here, from any session and at any depth."
        heading = "Nothing more waits" if after else "Nothing waits for approval"
        parts.add_empty(view, heading, advice)
    oldest = address("approvals") if after else None
    newer = address("approvals", after=page.newer) if page.newer else None
    parts.add_pager(view, {"Oldest": oldest, "Newer": newer})
    return view


def add_question(parent: Element, question: Question, identity: Identity) -> None:
    """All that an approver should know, and the answers that this one may give."""
    request = question.request
    card = add(parent, "article", "card request", data_key=request.id, data_stop="", tabindex=-1)
    card.set("aria-labelledby", request.id)
    header = add(card, "header")
    title = add(header, "h2", id=request.id)
    add(title, "span", text=f"{path_text(request.path)} asks to call ")
    add(title, "code", text=request.tool)
    if request.dry_run:
        parts.add_badge(header, Standing("dry run", "quiet"))
    if request.level:
        parts.add_badge(header, Standing(f"level {request.level}", "held"))
    if question.has_expired:
        parts.add_badge(header, Standing("expired", "bad"))
    parts.add_time(header, request.requested_at, relative=True)

    body = add(card, "div", "request-body")
    if question.is_secret:
        add(body, "p", "arguments faint", _SECRET)
    else:
        add(body, "pre", "arguments", json_text(request.arguments))
    _add_facts(add(body, "dl", "facts"), question)
    _add_answers(add(card, "footer"), question, identity)


def _add_facts(facts: Element, question: Question) -> None:
    def add_fact(name: str, text: str = "") -> Element:
        add(facts, "dt", text=name)
        return add(facts, "dd", text=text)

    request = question.request
    href = address_of(question.run.root, request.session_id)
    add(add_fact("Session"), "a", "id", request.root_session_id, href=href)
    for name, text in _texts(request, question.is_secret).items():
        if text:
            add_fact(name, text)
    if request.expires_at:
        parts.add_time(add_fact("Expiry"), request.expires_at, relative=True)


def _texts(request: ApprovalRequest, is_secret: bool) -> dict[str, str | None]:
    texts = {"Tenant": request.tenant, "Reason": None if is_secret else request.reason}
    if effect := request.effect:
        texts["Effect"] = effect.description
        texts["Reach"] = f"{effect.risk} risk, sandbox {effect.sandbox}, network {effect.network}"
    if request.metadata:
        texts["Metadata"] = shortened(json_text(request.metadata, indent=None), _LONGEST_FACT)
    return texts


def _add_answers(footer: Element, question: Question, identity: Identity) -> None:
    request = question.request
    subject = (
        f"The call to {request.tool} by {path_text(request.path)} in {request.root_session_id}"
    )
    if not question.has_expired:
        if identity.level < request.level:
            add(footer, "span", "faint", f"Approving takes level {request.level}.")
        else:
            parts.add_action(footer, "approve", "Approve", request.id, subject)
            if not question.is_secret:
                parts.add_action(footer, "edit", "Edit", request.id, subject)
        parts.add_action(footer, "deny", "Deny", request.id, subject)
    parts.add_cancel(footer, question.run)

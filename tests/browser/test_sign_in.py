from contextlib import closing

from playwright.sync_api import expect

from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import get_image
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.truth import versions
from tests.browser.review_page import ReviewPage
from tests.ui.server.provider import Provider
from tests.ui.server.servers import provider_server, token_server
from tests.waiting import wait_for


def drafters(workspace, image_id):
    return [draft.reviewer for draft in Desk(workspace, image_id, "").other_drafts()]


def give_name(page, name):
    expect(page.get_by_text("What is your name?")).to_be_visible()
    page.get_by_role("textbox", name="Reviewer").fill(name)
    page.keyboard.press("Enter")


def test_with_a_token_each_browser_keeps_its_own_name_until_it_signs_out(page, browser, tmp_path):
    with token_server(tmp_path, base_path="lab") as server, closing(Workspace.open(server.home)) as workspace:
        review = ReviewPage(page, server)
        page.goto(f"{server.url}/review?image={server.image_id}")
        page.get_by_label("Access token").fill(server.token)
        review.button("Sign in").click()
        give_name(page, "reviewer-a")
        review.ready(server.image_id)

        with browser.new_context() as other_browser:
            other_browser.set_default_timeout(60_000)
            other = other_browser.new_page()
            other.goto(f"{server.url}/?token={server.token}")
            give_name(other, "reviewer-b")
            expect(other.get_by_text("What is your name?")).to_be_hidden()
            assert server.token not in other.url

        review.open(server.image_id)
        expect(page.get_by_role("textbox", name="Reviewer")).to_have_value("reviewer-a")
        review.press("b")
        review.stroke((20, 20), (80, 20))
        review.ready()
        assert drafters(workspace, server.image_id) == ["reviewer-a"]

        second_tab = page.context.new_page()
        second_tab.goto(f"{server.url}/metrics")
        expect(second_tab.get_by_role("link", name="Sign out")).to_be_visible()
        page.get_by_role("link", name="Sign out").click()
        for tab in (page, second_tab):
            expect(tab.get_by_label("Access token")).to_be_visible()

        page.go_back()
        page.get_by_label("Access token").fill(server.token)
        review.button("Sign in").click()
        expect(page.get_by_text("What is your name?")).to_be_visible()
        page.reload()
        page.get_by_role("link", name="Sign out").click()
        expect(page.get_by_label("Access token")).to_be_visible()


def test_the_signed_in_address_is_the_author_whatever_a_request_claims(page, tmp_path):
    author = "reviewer-a@lab.example"
    with (
        Provider() as provider,
        provider_server(tmp_path, provider) as server,
        closing(Workspace.open(server.home)) as workspace,
    ):
        provider.claims = {"email": author, "name": "reviewer-b"}
        review, image = ReviewPage(page, server), get_image(workspace, server.image_id)
        page.goto(f"{server.url}/review?image={image.id}")
        review.button("Sign in").click()
        review.ready(image.id)
        expect(page.get_by_role("textbox", name="Reviewer")).to_be_disabled()

        shown = {"image_id": image.id, "content_hash": image.content_hash, "reviewer": "reviewer-b"}
        stroke = {"kind": "brush", "points": [[20, 20]], "radius": 5}
        sent = {
            "id": "1",
            "shown": shown,
            "revision": Desk(workspace, image.id, author).state().revision,
            "command": stroke,
        }
        assert page.request.post(f"{server.url}/epith/commands", data=sent).status == 403
        shown["reviewer"] = author
        assert page.request.post(f"{server.url}/epith/commands", data=sent).ok
        assert drafters(workspace, image.id) == [author]

        review.open(image.id)
        review.button("CIN2").click()
        assert wait_for(lambda: grade_history(workspace, image.id))[0].reviewer == author
        review.button("Approve and next").click()
        wait_for(lambda: len(versions(workspace, image.id)) == 2)
        assert versions(workspace, image.id)[0].author == author

        page.get_by_role("link", name="Sign out").click()
        expect(review.button("Sign in")).to_be_visible()

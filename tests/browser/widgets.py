"""Streamlit's widgets, used as a person would."""

UNFOLDED = "box => Promise.allSettled((box.closest('details')?.getAnimations() ?? []).map((each) => each.finished))"


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    # Playwright would scroll an expander that is still unfolding, and any scrolling closes the list.
    box.evaluate(UNFOLDED)
    box.scroll_into_view_if_needed()
    box.click()
    page.get_by_role("option", name=option).click()

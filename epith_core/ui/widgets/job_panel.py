"""Progress bars for jobs under way, and what finished ones have to tell."""

import time
from collections.abc import Callable

import streamlit as st

from epith_core.store.tables import Job, now
from epith_core.ui.context import workspace
from epith_core.ui.widgets.dialogs import is_dialog_open, note_dialogs_closed
from epith_core.ui.widgets.lines import show_lines
from epith_core.ui.widgets.text import plain
from epith_core.workspace import jobs
from epith_core.workspace.jobs import ACTIVE, State

QUICK_SECONDS = 0.7


def wait_for_new_jobs(*kinds: str) -> None:
    """Wait briefly for jobs that have just begun, so that after a small upload the page is drawn only once."""
    while any(
        job.state in ACTIVE and 0 <= (now() - job.created_at).total_seconds() < QUICK_SECONDS
        for job in jobs.open_jobs(workspace(), *kinds)
    ):
        time.sleep(0.02)


def job_panel(*kinds: str, details: Callable[[Job], None] | None = None, refresh_seconds: float = 0.5) -> None:
    """The page runs again when one of the jobs ends, unless a dialog is open.

    A result's `summary`, `failures` and `notices` are shown, and `details` draws what else it holds.
    """
    at_first = jobs.open_jobs(workspace(), *kinds)
    active = {job.id for job in at_first if job.state in ACTIVE}
    note_dialogs_closed()
    is_whole_run = True

    @st.fragment(run_every=refresh_seconds if active else None)
    def panel() -> None:
        # Starting the page again in the middle of its run would lose the click that began it.
        shown = at_first if is_whole_run else jobs.open_jobs(workspace(), *kinds)
        if {job.id for job in shown if job.state in ACTIVE} != active and not is_dialog_open():
            st.rerun()
        for job in shown:
            with st.container(border=True, key=f"job-{job.id}"):
                _heading(job)
                if summary := job.result.get("summary"):
                    st.success(plain(summary))
                show_lines(job.result.get("failures", []), job.result.get("notices", []))
                if details:
                    details(job)

    with st.container():
        panel()
    is_whole_run = False


def _heading(job: Job) -> None:
    title, arguments = plain(job.title), (workspace(), job.id)
    with st.container(horizontal=True, vertical_alignment="center"):
        if job.state in ACTIVE:
            doing = "stopping" if job.cancel_requested else "waiting" if job.state == State.QUEUED else job.message
            st.progress(min(1.0, job.progress), f"{title} · {plain(doing)}" if doing else title)
            st.button(
                "Cancel", key=f"cancel-{job.id}", on_click=jobs.cancel, args=arguments, disabled=job.cancel_requested
            )
            return
        outcome = f":red[{plain(job.message)}]" if job.state == State.FAILED else job.state
        st.markdown(f"**{title}**: {outcome}", width="stretch")
        if job.state != State.DONE:
            st.button("Resume", key=f"retry-{job.id}", on_click=jobs.retry, args=arguments)
        st.button("Dismiss", key=f"dismiss-{job.id}", on_click=jobs.dismiss, args=arguments)

"""The Readers screen."""

import streamlit as st

from epith_core.ui.readers.study_form import study_form

with st.container(width=640):
    study_form()

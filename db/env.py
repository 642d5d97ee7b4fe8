"""Alembic's environment. `epith_core.store.migrations` hands it an open connection."""

from alembic import context

from epith_core.store.tables import Table

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()

//! Finds the connection for a statement that is no part of a transaction.
//!
//! To start and end a session costs PostgreSQL more than all that an idle tick asks. So the writer
//! asks over the connection that holds its lock, whenever that one is free.

use std::fmt;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use sqlx::any::{AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo};
use sqlx::{Any, AnyConnection, Either, Execute, Executor, SqlStr};

use crate::Database;

impl Database {
    async fn with_connection<T>(
        &self,
        ask: impl AsyncFnOnce(&mut AnyConnection) -> sqlx::Result<T>,
    ) -> sqlx::Result<T> {
        if let Some(term) = self.writer.term()
            && let Ok(mut lock) = term.lock.try_lock()
            && let Some(session) = &mut lock.session
        {
            return ask(session).await;
        }
        let mut connection = self.pool.take().await?;
        let answer = ask(&mut connection).await?;
        self.pool.keep(connection);
        Ok(answer)
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.backend.fmt(formatter)
    }
}

/// Results are read whole before they are given out.
impl<'d> Executor<'d> for &'d Database {
    type Database = Any;

    fn fetch_many<'e, 'q: 'e, E>(
        self,
        query: E,
    ) -> BoxStream<'e, sqlx::Result<Either<AnyQueryResult, AnyRow>>>
    where
        'd: 'e,
        E: 'q + Execute<'q, Any>,
    {
        let all = self.with_connection(async move |connection| {
            connection.fetch_many(query).try_collect::<Vec<_>>().await
        });
        all.map_ok(|results| stream::iter(results).map(Ok)).try_flatten_stream().boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<AnyRow>>>
    where
        'd: 'e,
        E: 'q + Execute<'q, Any>,
    {
        self.with_connection(async move |connection| connection.fetch_optional(query).await).boxed()
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        parameters: &'e [AnyTypeInfo],
    ) -> BoxFuture<'e, sqlx::Result<AnyStatement>>
    where
        'd: 'e,
    {
        self.pool.shared.prepare_with(sql, parameters)
    }
}

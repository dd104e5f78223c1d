//! An empty database of either kind, for tests that run on both.

use std::path::Path;

use sqlx::{AnyConnection, Connection};
use store::{Settings, Store};
use tempfile::TempDir;

use super::postgres::Postgres;
use super::sheriff::Sheriff;

pub enum Database {
    Sqlite(TempDir),
    Postgres(Postgres),
}

impl Database {
    pub fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    pub fn postgres() -> Self {
        Self::Postgres(Postgres::start())
    }

    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(folder) => format!("sqlite://{}", folder.path().join("perfsheriff.db").display()),
            Self::Postgres(server) => server.url(),
        }
    }

    pub fn settings(&self) -> Settings {
        Settings::at(&self.url())
    }

    /// Each call is as good as another process.
    pub async fn open(&self) -> Store {
        Store::open(&self.settings(), Path::new("")).await.unwrap()
    }

    /// `config` is that of [`Sheriff::with_config`].
    pub fn sheriff(&self, config: &str) -> Sheriff {
        Sheriff::with_config(&self.config(config))
    }

    pub fn config(&self, config: &str) -> String {
        format!("{config}\n[store]\nurl = '{}'\n", self.url())
    }

    pub async fn execute(&self, statement: &'static str) {
        let mut connection = AnyConnection::connect(&self.url()).await.unwrap();
        sqlx::raw_sql(statement).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    }
}

/// Makes two tests of each function that takes a [`Database`].
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        mod on_sqlite {
            $(#[tokio::test]
            async fn $test() {
                super::$test($crate::support::database::Database::sqlite()).await;
            })*
        }
        mod on_postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL's programs"]
            async fn $test() {
                super::$test($crate::support::database::Database::postgres()).await;
            })*
        }
    };
}
pub(crate) use on_both_databases;

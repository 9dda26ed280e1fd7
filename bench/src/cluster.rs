//! Ranks on one machine against one thread: what the exchange costs, where the network itself costs nothing.

use std::net::TcpListener;
use std::path::PathBuf;

use anyhow::Result;

use crate::build;
use crate::table::{Agreement, Table};

pub(crate) fn table(models: &[PathBuf], ranks: usize) -> Result<Table> {
    let listeners = (0..ranks).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<Result<Vec<_>, _>>()?;
    let addresses = listeners.iter().map(|it| Ok(format!("{}\n", it.local_addr()?))).collect::<Result<String>>()?;
    let hosts = build::scratch("cluster")?.join("hosts");
    std::fs::write(&hosts, addresses)?;

    let mut table = Table::new(Agreement::States, ["One thread".to_owned(), format!("{ranks} ranks")]);
    for model in models {
        let alone = crate::verify(model)?.args(["--check", "none"]);
        let rank = |rank| alone.clone().args(["--hosts"]).args([hosts.display()]).args([format!("--rank={rank}")]);
        let together = rank(0).beside((1..ranks).map(rank));
        table.push(crate::name(model), vec![alone, together]);
    }
    Ok(table)
}

//! Runs a server for as long as its driver needs it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::failure::Ending;
use super::input::Input;
use crate::capture::stand_in::StandIn;
use crate::os::process::Child;

const LOOPBACK: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::LOCALHOST),
    IpAddr::V6(Ipv6Addr::LOCALHOST),
];
const POLL: Duration = Duration::from_millis(25);
/// A server that has called no model for this long has finished what it does after replying.
const QUIET: Duration = Duration::from_millis(300);
const CLOSING: Duration = Duration::from_secs(3);

pub(crate) struct Server {
    pub port: u16,
    /// A line for the shell.
    pub driver: String,
}

impl Server {
    pub(super) fn driver_words(&self) -> [&str; 3] {
        match cfg!(windows) {
            true => ["cmd", "/C", &self.driver],
            false => ["/bin/sh", "-c", &self.driver],
        }
    }

    /// `time_limit` is for the server to start, and again for the driver.
    pub(super) async fn run(
        &self,
        [mut server, driver]: [Command; 2],
        input: &mut Input,
        time_limit: Duration,
        stand_in: &StandIn,
    ) -> Result<Ending> {
        ensure!(
            !self.is_open().await,
            "something already listens on port {}, and the driver would call that, with its real \
             keys; stop it, or give the server another port",
            self.port
        );
        server.stdin(Stdio::piped());
        let mut server = Child::spawn(server)?;
        // Some development servers stop when their input ends.
        let _input = server.take_pipes();
        let ending = match timeout(time_limit, self.opening(&mut server)).await {
            Err(_) => Ending::NeverListened,
            Ok(Some(crash)) => crash,
            Ok(None) => input.run(driver, time_limit).await?.of_driver(),
        };
        if ending == Ending::Succeeded {
            timeout(time_limit, until_quiet(stand_in)).await.ok();
        }
        let crash = server.finish(POLL).await.filter(|it| !it.success());
        let closing = async {
            while self.is_open().await {
                sleep(POLL).await;
            }
        };
        Ok(match timeout(CLOSING, closing).await {
            Ok(()) => crash.map_or(ending, Ending::ServerFailed),
            Err(_) => Ending::StillListening,
        })
    }

    /// Waits for the port, or gives the reason that it will not open.
    async fn opening(&self, server: &mut Child) -> Option<Ending> {
        while !self.is_open().await {
            // A launcher may end well, and leave the server running behind it.
            match timeout(POLL, server.wait()).await {
                Ok(Ok(status)) if !status.success() => return Some(Ending::ServerFailed(status)),
                Ok(_) => sleep(POLL).await,
                Err(_) => {}
            }
        }
        None
    }

    async fn is_open(&self) -> bool {
        for address in LOOPBACK {
            if TcpStream::connect((address, self.port)).await.is_ok() {
                return true;
            }
        }
        false
    }
}

async fn until_quiet(stand_in: &StandIn) {
    loop {
        let before = stand_in.requests();
        sleep(QUIET).await;
        if stand_in.requests() == before {
            return;
        }
    }
}

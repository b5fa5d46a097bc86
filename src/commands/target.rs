//! The flags that say which device to use, and how to reach it.

use std::env;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use rgpusim_files::{InputError, Text};
use rgpusim_remoting::{Background, Device, Endpoint, Limits, Server, Token, Transport};

use super::say;

pub(super) const DEFAULT_PORT: u16 = 7817;
pub(super) const TOKEN_VARIABLE: &str = "RGPUSIM_TOKEN";

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum DeviceName {
    /// The first GPU that CUDA shows
    #[default]
    Cuda,
    /// A stand-in that needs no GPU, and says nothing of one
    Host,
}

#[derive(Clone, Copy, ValueEnum)]
enum TransportName {
    /// TCP sockets, on any fabric
    Tcp,
    /// RDMA through rsockets, on InfiniBand or RoCE
    Rdma,
}

impl DeviceName {
    pub(super) fn open(self) -> rgpusim_remoting::Result<Device> {
        if self == Self::Cuda { Device::cuda() } else { Ok(Device::host()) }
    }
}

/// What a server and its clients must agree on.
#[derive(Args)]
pub(super) struct Access {
    /// How the bytes travel, the same at both ends
    #[arg(long, value_enum, ignore_case = true, default_value_t = TransportName::Tcp)]
    transport: TransportName,
    /// A file that holds the server's token [default: the variable RGPUSIM_TOKEN, if it is set]
    #[arg(long, value_name = "FILE")]
    pub(super) token_file: Option<PathBuf>,
}

impl Access {
    pub(super) fn endpoint(&self, address: &str) -> Result<Endpoint, InputError> {
        Ok(Endpoint { address: address.into(), transport: self.transport(), token: self.token()? })
    }

    /// On loopback, with a token that nobody else has.
    pub(super) fn own_server(&self, device: Device, limits: Limits) -> rgpusim_remoting::Result<Server> {
        Server::bind(device, self.transport(), (Ipv4Addr::LOCALHOST, 0).into(), Some(Token::random()?), limits)
    }

    pub(super) fn transport(&self) -> Transport {
        match self.transport {
            TransportName::Tcp => Transport::Tcp,
            TransportName::Rdma => Transport::Rdma,
        }
    }

    pub(super) fn token(&self) -> Result<Option<Token>, InputError> {
        let text = match (&self.token_file, env::var_os(TOKEN_VARIABLE)) {
            (Some(path), _) => Text::read(path, 1)?,
            (None, Some(secret)) if !secret.is_empty() => Text::new(TOKEN_VARIABLE, secret.to_string_lossy()),
            (None, _) => return Ok(None),
        };
        Token::new(text.content()).map(Some).map_err(|cause| InputError::new(text.name(), cause))
    }
}

/// `HOST:PORT`, from that or a host alone.
pub(super) fn with_port(text: &str) -> Result<String, String> {
    if let Ok(ip) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Ok(SocketAddr::new(ip, DEFAULT_PORT).to_string());
    }
    match text.rsplit_once(':') {
        None if !text.is_empty() => Ok(format!("{text}:{DEFAULT_PORT}")),
        Some((host, port)) if !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err(format!("expected HOST or HOST:PORT, such as gpu01:{DEFAULT_PORT}")),
    }
}

#[derive(Args)]
pub(super) struct Target {
    /// The device [default: cuda, or with --server whichever that has]
    #[arg(long, value_enum, ignore_case = true)]
    device: Option<DeviceName>,
    /// A running `rgpusim serve` [default: a server of our own, on loopback]
    #[arg(long, value_name = "HOST:PORT", value_parser = with_port)]
    server: Option<String>,
    #[command(flatten)]
    pub(super) access: Access,
}

/// A server that has answered.
pub(super) struct Reached {
    pub(super) endpoint: Endpoint,
    /// The device of this machine and its server, unless another was named.
    pub(super) own: Option<(Device, Background)>,
}

impl Target {
    /// Finds or starts the server, and says what it is.
    pub(super) fn reach(&self) -> anyhow::Result<Reached> {
        let transport = self.access.transport();
        let (endpoint, own) = match &self.server {
            Some(address) => (self.access.endpoint(address)?, None),
            None => {
                let device = self.device.unwrap_or_default().open()?;
                let own = self.access.own_server(device.clone(), Limits::default())?.spawn();
                (own.endpoint().clone(), Some((device, own)))
            }
        };
        let device = endpoint.connect()?.device().clone();
        if self.device.is_some_and(|asked| (asked == DeviceName::Host) != device.is_stand_in) {
            let cause = format!("the server at {} has another device: {device}", endpoint.address);
            return Err(InputError::new("--device", cause).into());
        }
        let server = if own.is_some() { "our own, on loopback, as no --server was given" } else { &endpoint.address };
        say(&format!("device     {device}\nserver     {server}\ntransport  {}\n\n", transport.label()))?;
        Ok(Reached { endpoint, own })
    }
}

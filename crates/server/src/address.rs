//! Where the server listens, and the names that it answers to.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use axum::http::uri::Authority;
use pappra_base::{Code, Diagnostic, Digest, Error, Result, text};
use pappra_postbox::Profile;
use url::Url;

/// The default profile's. Each other profile has one of the next thousand, by its name.
const PORT: u16 = 27772;

pub struct Address {
    bound: SocketAddr,
    /// What the user called the interface, which may be a name.
    host: String,
    /// Origins behind which a proxy reaches us.
    proxies: Vec<Url>,
}

impl Address {
    pub fn bind(profile: &Profile) -> Result<(TcpListener, Self)> {
        let config = &profile.config;
        let host = match config.host.as_deref() {
            None | Some("localhost") => "127.0.0.1",
            Some(host) => unbracketed(host),
        };
        let port = config.port.unwrap_or_else(|| port_of(profile));
        let refused = |cause: std::io::Error| {
            if cause.kind() == ErrorKind::AddrInUse {
                return Error::conflict(Code::PortTaken, format!("port {port} of {host} is taken"))
                    .hint(
                        "end what uses it, or choose another with --port or PAPPRA_POSTBOX_PORT",
                    );
            }
            let message = format!("cannot listen on port {port} of `{host}`: {cause}");
            Error::unavailable(Code::CannotListen, message)
                .hint("give --host an address of this machine, and --port one above 1023")
        };
        let listener = TcpListener::bind((host, port)).map_err(refused)?;
        let bound = listener.local_addr().map_err(refused)?;
        let mut address = Self { bound, host: host.into(), proxies: Vec::new() };
        if let Some(url) = &config.public_url {
            address.publish(url)?;
        }
        Ok((listener, address))
    }

    /// Accepts requests that a proxy took at `url`.
    pub fn publish(&mut self, url: &str) -> Result<()> {
        let origin = Url::parse(url).ok().filter(|url| {
            let has_only_origin = url.as_str() == format!("{}/", origin_of(url));
            has_only_origin && matches!(url.scheme(), "http" | "https")
        });
        self.proxies.push(origin.ok_or_else(|| {
            let message = format!("`{}` is not an origin", text::clip(url, 200));
            Error::invalid(Code::PublicUrlInvalid, message)
                .hint("give a scheme and a host with no path, such as https://inbox.example.com")
        })?);
        Ok(())
    }

    /// For this machine.
    pub fn local(&self) -> SocketAddr {
        let ip = match self.bound.ip() {
            IpAddr::V4(ip) if ip.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(ip) if ip.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        SocketAddr::new(ip, self.bound.port())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.local())
    }

    /// For other devices.
    pub fn public_url(&self) -> Option<String> {
        if let Some(proxy) = self.proxies.first() {
            return Some(origin_of(proxy));
        }
        let ip = match self.bound.ip() {
            ip if ip.is_loopback() => return None,
            ip if ip.is_unspecified() => network_ip()?,
            ip => ip,
        };
        Some(format!("http://{}", SocketAddr::new(ip, self.bound.port())))
    }

    pub fn exposure(&self) -> Option<Diagnostic> {
        let message = "other machines can reach the inbox over plain HTTP, so anyone on the way can read its tokens";
        let warning = Error::invalid(Code::InboxUnencrypted, message)
            .hint("on a network that you do not trust, use --tailscale instead of --host");
        (!self.bound.ip().is_loopback()).then(|| warning.into_warning("inbox"))
    }

    /// A page that rebinds its own name to our address still sends that name. Any port will do,
    /// since a tunnel may change it.
    pub fn answers_to(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = unbracketed(authority.host());
        let proxies = self.proxies.iter().filter_map(Url::host_str).map(unbracketed);
        let is_known =
            proxies.chain(["localhost", &self.host]).any(|known| known.eq_ignore_ascii_case(name));
        let is_own_ip = |ip: IpAddr| ip.is_loopback() || !self.bound.ip().is_loopback();
        !host.contains('@') && (is_known || name.parse().is_ok_and(is_own_ip))
    }

    /// Whether a page from `origin` is ours. A proxy may have put our own address in `host`.
    pub fn is_own_origin(&self, origin: &str, host: &str) -> bool {
        let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
            || self.proxies.iter().any(|proxy| origin_of(proxy) == origin)
    }
}

/// As a browser writes it.
pub fn origin_of(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn unbracketed(host: &str) -> &str {
    host.trim_start_matches('[').trim_end_matches(']')
}

fn port_of(profile: &Profile) -> u16 {
    if profile.is_default() {
        return PORT;
    }
    let [high, low, ..] = *Digest::of(profile.name.as_str()).bytes();
    PORT + 1 + u16::from_be_bytes([high, low]) % 1000
}

/// The address that a phone on the same network most likely reaches. Containers' bridges take
/// 172.16/12, so that range comes last.
fn network_ip() -> Option<IpAddr> {
    let interfaces = if_addrs::get_if_addrs().ok()?;
    let candidates = interfaces.iter().filter_map(|interface| match interface.ip() {
        IpAddr::V4(ip) if !ip.is_loopback() && !ip.is_link_local() => Some(ip),
        _ => None,
    });
    let rank = |ip: &Ipv4Addr| match ip.octets() {
        [192, 168, ..] => 0,
        [10, ..] => 1,
        [172, 16..32, ..] => 3,
        _ => 2,
    };
    candidates.min_by_key(rank).map(Into::into)
}

//! Keeps pushes to the public internet. A browser names the endpoint, and must not be able to
//! make the server post to its own machine or network.

use std::net::{IpAddr, Ipv4Addr};

use axum::http::Uri;
use ureq::config::Config;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;
use url::{Host, Url};

/// What can be told from the URL alone. [`PublicResolver`] checks where a name leads.
pub fn may_be_public(endpoint: &Url) -> bool {
    const PRIVATE_DOMAINS: [&str; 6] = ["localhost", "local", "internal", "lan", "home", "arpa"];
    let has_public_host = match endpoint.host() {
        Some(Host::Ipv4(ip)) => is_public(ip.into()),
        Some(Host::Ipv6(ip)) => is_public(ip.into()),
        Some(Host::Domain(name)) => name
            .trim_end_matches('.')
            .rsplit_once('.')
            .is_some_and(|(_, top)| !PRIVATE_DOMAINS.contains(&top)),
        None => false,
    };
    has_public_host && endpoint.scheme() == "https" && !endpoint.authority().contains('@')
}

/// The connection goes to the very addresses that were checked, so a name cannot change between.
#[derive(Debug, Default)]
pub struct PublicResolver(DefaultResolver);

impl Resolver for PublicResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let found = self.0.resolve(uri, config, timeout)?;
        if found.iter().all(|address| is_public(address.ip())) {
            return Ok(found);
        }
        Err(ureq::Error::BadUri("its address is not public".into()))
    }
}

fn is_public(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => {
            let is_reserved = matches!(
                ip.octets(),
                [0 | 127 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_reserved || ip.is_private() || ip.is_link_local() || ip.is_documentation())
        }
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 leads to the IPv4 address in the last 32 bits.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::from(ip.to_bits() as u32).into()),
            // Teredo and its kin, documentation, 6to4.
            [0x2001, ..0x200 | 0xdb8, ..] | [0x2002, ..] => false,
            [first, ..] => (0x2000..0x3fff).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use ureq::unversioned::transport::DefaultConnector;

    use super::*;

    #[test]
    fn only_public_https_endpoints_pass() {
        let passes = |url: &str| may_be_public(&url.parse().unwrap());
        for host in ["fcm.googleapis.com", "web.push.apple.com:443", "8.8.8.8", "[2606:4700::1]"] {
            assert!(passes(&format!("https://{host}/send/1")), "{host}");
            assert!(!passes(&format!("http://{host}/send/1")), "{host}");
        }
        let refused = "localhost a.localhost LOCALHOST. printer printer.local db.internal
            me@example.com 127.0.0.1 127.1 0x7f.0x1 2130706433 0.0.0.0 10.1.2.3 172.16.0.1
            192.168.1.1 169.254.1.1 100.100.1.1 198.18.0.1 224.0.0.1 255.255.255.255 [::] [::1]
            [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [fd00::1] [fe80::1] [ff02::1]";
        for host in refused.split_whitespace() {
            assert!(!passes(&format!("https://{host}/send/1")), "{host}");
        }
    }

    #[test]
    fn a_name_that_leads_to_this_machine_is_not_connected_to() {
        let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
        receiver.set_nonblocking(true).unwrap();
        let config = crate::notify::client_config().proxy(None).build();
        let client =
            ureq::Agent::with_parts(config, DefaultConnector::new(), PublicResolver::default());

        let url = format!("http://localhost:{}/", receiver.local_addr().unwrap().port());
        assert!(matches!(client.post(url).send_empty(), Err(ureq::Error::BadUri(_))));
        assert!(receiver.accept().is_err());
    }
}

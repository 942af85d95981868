//! Connections, tried against listeners that the tests open.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use praxis_sandbox::Denial;

use crate::under_both;

#[test]
fn a_server_outside_is_out_of_reach_until_the_setting_allows_it() {
    under_both(|scene| {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        let connect = format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
        let denials = scene.sh(&connect).denials;
        assert_eq!(denials, [Denial::Network]);
        assert!(denials[0].to_string().contains("`sandbox.network: true`") && server.accept().is_err());
        scene.policy.network = true;
        scene.ok(&connect);
        assert!(server.accept().is_ok());
    });
}

#[test]
fn no_datagram_gets_out() {
    under_both(|scene| {
        let server = UdpSocket::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        scene.sh(&format!("echo x > /dev/udp/127.0.0.1/{}", server.local_addr().unwrap().port()));
        assert!(server.recv(&mut [0; 8]).is_err());
    });
}

#[test]
fn a_unix_socket_in_the_temp_folder_is_out_of_reach() {
    under_both(|scene| {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let path = folder.path().join("agent");
        let server = UnixListener::bind(&path).unwrap();
        server.set_nonblocking(true).unwrap();
        let connect = format!("import socket; socket.socket(socket.AF_UNIX).connect('{}')", path.display());
        let outcome = scene.sh(&format!("python3 -c \"{connect}\""));
        assert!(outcome.output.contains("Errno") && server.accept().is_err(), "{outcome:?}");
    });
}

#[test]
fn bubblewrap_has_a_private_loopback_and_landlock_has_none() {
    under_both(|scene| {
        let serve =
            "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.create_connection(a.getsockname())";
        let outcome = scene.sh(&format!("python3 -c \"{serve}\""));
        assert_eq!(outcome.exit.success(), scene.has_mounts(), "{outcome:?}");
        assert_eq!(outcome.denials.is_empty(), scene.has_mounts());
    });
}

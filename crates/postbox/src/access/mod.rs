//! Who may reach the inbox over HTTP.

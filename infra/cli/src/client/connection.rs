//! The flags and variables that say where the API is, and who calls it.

use anyhow::Context;

use super::Client;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Where Hookloft is
    #[arg(long, global = true, value_name = "URL", env = "HOOKLOFT_URL")]
    #[arg(default_value = "http://127.0.0.1:8780")]
    api_url: String,
    /// An API key; other users of this machine can see a flag, so prefer the variable
    #[arg(long, global = true, value_name = "KEY", env = "HOOKLOFT_API_KEY")]
    #[arg(hide_env_values = true)]
    api_key: Option<String>,
    /// The tenant that a platform key acts in [default: default]
    #[arg(long, global = true, value_name = "ID", env = "HOOKLOFT_TENANT")]
    tenant: Option<String>,
}

impl Connection {
    pub fn client(self) -> anyhow::Result<Client> {
        // A variable from a file may end in a carriage return, or be set and empty.
        let given =
            |text: Option<String>| Some(text?.trim().to_owned()).filter(|it| !it.is_empty());
        let key = given(self.api_key).context(
            "set HOOKLOFT_API_KEY to an API key; `hookloft dev` shows one when it first starts",
        )?;
        Client::new(&self.api_url, key, given(self.tenant))
    }
}

//! The shared secret. It never crosses the wire: a client proves that it has it.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::{Error, Result};

const SHORTEST: usize = 16;

/// A secret that a server and its clients share.
#[derive(Clone, Serialize, Deserialize)]
pub struct Token(Vec<u8>);

impl Token {
    /// A token of at least 16 characters, without the white space around it.
    pub fn new(secret: &str) -> Result<Self> {
        let too_short = || Error::Refused(format!("a token needs at least {SHORTEST} characters"));
        let secret = Some(secret.trim()).filter(|secret| secret.chars().count() >= SHORTEST).ok_or_else(too_short)?;
        Ok(Self(secret.into()))
    }

    /// A token that nobody else has.
    pub fn random() -> Result<Self> {
        Ok(Self(random_bytes::<32>()?.into()))
    }

    fn mac(&self, challenge: &[u8]) -> Hmac<Sha256> {
        <Hmac<Sha256>>::new_from_slice(&self.0).expect("HMAC takes keys of any length").chain_update(challenge)
    }

    pub(crate) fn prove(&self, challenge: &[u8]) -> [u8; 32] {
        self.mac(challenge).finalize().into_bytes().into()
    }

    /// Takes the same time wherever the proof is wrong.
    pub(crate) fn accepts(&self, challenge: &[u8], proof: &[u8]) -> bool {
        self.mac(challenge).verify_slice(proof).is_ok()
    }
}

pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| Error::Unavailable(format!("no random numbers: {cause}")))?;
    Ok(bytes)
}

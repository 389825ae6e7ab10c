//! OCI registries, and the CNCF's layout for Wasm artifacts in them.

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use docker_credential::DockerCredential;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation, annotations};
use reqwest::Url;
use serde_json::json;

use super::{Candidate, download};
use crate::config::Limits;
use crate::digest::Digest;
use crate::net;
use crate::plugin::binary;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// The name under which `docker login` keeps Docker Hub's login.
const DOCKER_HUB_LOGIN: &str = "https://index.docker.io/v1/";

/// One repository, with the user's login for its registry and for no other.
struct Session<'a> {
    client: Client,
    reference: &'a Reference,
    auth: RegistryAuth,
    /// What became of the login, should the registry refuse.
    login_note: String,
}

pub async fn pull(
    reference: &Reference,
    pinned: Option<Digest>,
    limits: &Limits,
) -> anyhow::Result<Bytes> {
    let session = Session::open(reference, RegistryOperation::Pull).await?;
    let digest = match pinned {
        Some(digest) => digest.to_string(),
        None => session.component_digest().await?,
    };
    // By digest alone: a descriptor may list further addresses to fetch from.
    let blob = session.client.pull_blob_stream(reference, digest.as_str()).await;
    download::collect(blob.map_err(|error| session.explain(error))?, limits).await
}

pub async fn push(candidate: &Candidate, reference: &Reference) -> anyhow::Result<()> {
    let outline = binary::outline(&candidate.bytes)?;
    let config = json!({
        "created": jiff::Timestamp::now(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [candidate.digest],
        "component": { "exports": outline.exports, "imports": outline.imports },
    });
    let config = Config::new(serde_json::to_vec(&config)?, CONFIG_TYPE.to_owned(), None);
    let title = (annotations::ORG_OPENCONTAINERS_IMAGE_TITLE, format!("{}.wasm", candidate.name));
    let title = [(title.0.to_owned(), title.1)].into();
    let layers = [ImageLayer::new(candidate.bytes.clone(), LAYER_TYPE.to_owned(), Some(title))];
    let version = candidate.manifest.version.clone().map(|version| {
        [(annotations::ORG_OPENCONTAINERS_IMAGE_VERSION.to_owned(), version)].into()
    });
    let manifest = OciImageManifest {
        media_type: Some(OCI_IMAGE_MEDIA_TYPE.to_owned()),
        ..OciImageManifest::build(&layers, &config, version)
    };

    let session = Session::open(reference, RegistryOperation::Push).await?;
    let pushed = session.client.push(reference, &layers, config, &session.auth, Some(manifest));
    pushed.await.map(drop).map_err(|error| session.explain(error))
}

impl<'a> Session<'a> {
    async fn open(reference: &'a Reference, operation: RegistryOperation) -> anyhow::Result<Self> {
        let (auth, login_note) = match login(reference) {
            Ok(auth) => (auth, "your login was sent".to_owned()),
            Err(why) => (RegistryAuth::Anonymous, format!("no login was sent: {why}")),
        };
        let session = Self { client: client(reference)?, reference, auth, login_note };
        let authorised = session.client.auth(reference, &session.auth, operation).await;
        authorised.map_err(|error| session.explain(error))?;
        Ok(session)
    }

    async fn component_digest(&self) -> anyhow::Result<String> {
        let pulled = self.client.pull_manifest(self.reference, &self.auth).await;
        if let (OciManifest::Image(manifest), _) = pulled.map_err(|error| self.explain(error))?
            && let [layer] = &manifest.layers[..]
            && layer.media_type == LAYER_TYPE
        {
            return Ok(layer.digest.parse::<Digest>().map_err(anyhow::Error::msg)?.to_string());
        }
        bail!(
            "it is no Wasm artifact, which has one `{LAYER_TYPE}` layer; publish it with `planbox plugin push`"
        )
    }

    fn explain(&self, error: OciDistributionError) -> anyhow::Error {
        use OciDistributionError::{
            AuthenticationFailure, RegistryError, ServerError, UnauthorizedError,
        };
        use OciErrorCode::{BlobUnknown, Denied, ManifestUnknown, NameUnknown, Unauthorized};

        let has_code = |codes: &[OciErrorCode]| {
            matches!(&error, RegistryError { envelope, .. }
                if envelope.errors.iter().any(|error| codes.contains(&error.code)))
        };
        let is_refusal = matches!(
            error,
            AuthenticationFailure(_)
                | UnauthorizedError { .. }
                | ServerError { code: 401 | 403, .. }
        );
        let registry = self.reference.registry();
        if is_refusal || has_code(&[Unauthorized, Denied]) {
            anyhow!(
                "{registry} refused access ({}); run `docker login {registry}`",
                self.login_note
            )
        } else if has_code(&[ManifestUnknown, NameUnknown, BlobUnknown]) {
            anyhow!("{registry} does not have it; check the repository and the tag")
        } else {
            error.into()
        }
    }
}

fn client(reference: &Reference) -> anyhow::Result<Client> {
    net::install_tls();
    let mut config = ClientConfig {
        user_agent: net::USER_AGENT,
        connect_timeout: Some(net::CONNECT_TIMEOUT),
        read_timeout: Some(download::PATIENCE),
        ..ClientConfig::default()
    };
    let plain = Url::parse(&format!("http://{}", reference.resolve_registry()))?;
    if net::is_loopback(&plain) {
        config.protocol = ClientProtocol::Http;
        // A proxy from the environment would see the login. Only naming another turns that off.
        config.http_proxy = Some(plain.to_string());
        config.no_proxy = Some("localhost,127.0.0.0/8".to_owned());
    }
    Client::try_from(config).context("cannot set up HTTPS; install your system's CA certificates")
}

fn login(reference: &Reference) -> anyhow::Result<RegistryAuth> {
    use docker_credential::CredentialRetrievalError::{ConfigReadError, NoCredentialConfigured};

    let server = match reference.registry() {
        "docker.io" => DOCKER_HUB_LOGIN,
        registry => registry,
    };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => bail!("identity tokens are not supported"),
        Err(ConfigReadError) => bail!("Docker's config.json is missing or damaged"),
        Err(NoCredentialConfigured) => bail!("Docker has none for it"),
        Err(error) => Err(error.into()),
    }
}

//! The store: an S3 bucket, or a folder that all share.

use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, Error, ObjectStore, ObjectStoreExt, RetryConfig};
use url::Url;

use super::Variables;
use super::{Store, Trouble};
use crate::config::Workers;
use crate::net;

/// For one request, which may carry a whole repository.
const TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// A connection that is cut gives no error of its own.
const MAX_SILENCE: Duration = Duration::from_secs(60);

pub struct Bucket {
    objects: Box<dyn ObjectStore>,
    name: String,
}

impl Bucket {
    pub async fn open(config: &Workers, variables: &Variables) -> Result<Self, Trouble> {
        let name = config.store.clone();
        let wrong = || {
            Trouble::lasting("`store` under [workers] must be s3://BUCKET/PREFIX or file:///FOLDER")
        };
        let url =
            Url::parse(&name).ok().filter(|url| url.password().is_none()).ok_or_else(wrong)?;
        let objects: Box<dyn ObjectStore> = match url.scheme() {
            "s3" => Box::new(PrefixStore::new(s3(&url, config, variables)?, url.path())),
            "file" => {
                let folder =
                    LocalFileSystem::new_with_prefix(url.to_file_path().map_err(|()| wrong())?);
                let absent = |_| {
                    Trouble::lasting(format_args!(
                        "the store {name} does not exist; make that folder"
                    ))
                };
                Box::new(folder.map_err(absent)?.with_automatic_cleanup(true))
            }
            _ => return Err(wrong()),
        };
        let bucket = Self { objects, name };
        // Reading an object cannot tell a missing bucket from a missing object.
        let listed = bucket.objects.list_with_delimiter(Some(&"inquiries".into())).await;
        listed.map_err(|error| bucket.trouble(&error))?;
        Ok(bucket)
    }

    fn trouble(&self, error: &Error) -> Trouble {
        let chain = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
        let (name, all) = (&self.name, error.to_string());
        // A refusal's own text may repeat the key's id.
        if all.contains("NoSuchBucket") {
            Trouble::lasting(format_args!(
                "the bucket of {name} does not exist; create it, or correct `store`"
            ))
        } else if all.contains("403 Forbidden")
            || matches!(error, Error::PermissionDenied { .. } | Error::Unauthenticated { .. })
        {
            Trouble::login(format_args!(
                "the store {name} refused the login; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and their rights"
            ))
        } else {
            let cause = chain.last().map(ToString::to_string).unwrap_or_default();
            Trouble::passing(format_args!(
                "cannot use the store {name} ({cause}); check that it is up, and `store_endpoint`"
            ))
        }
    }
}

/// With no keys the client would ask a cloud's metadata address, so they are required.
fn s3(url: &Url, config: &Workers, variables: &Variables) -> Result<impl ObjectStore, Trouble> {
    let variable = |name: &str| variables.get(name).map(|it| it.trim()).filter(|it| !it.is_empty());
    let [Some(id), Some(secret), token] = Workers::STORE_KEYS.map(variable) else {
        return Err(Trouble::lasting(
            "the store needs keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ));
    };
    net::install_tls();
    let client = ClientOptions::new()
        .with_allow_http(config.store_endpoint.as_ref().is_some_and(|it| it.starts_with("http://")))
        .with_connect_timeout(net::CONNECT_TIMEOUT)
        .with_read_timeout(MAX_SILENCE)
        .with_timeout(TIMEOUT);
    let mut builder = AmazonS3Builder::new()
        .with_client_options(client)
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
        .with_bucket_name(url.host_str().unwrap_or_default())
        .with_region(variable("AWS_REGION").unwrap_or("us-east-1"))
        .with_access_key_id(id)
        .with_secret_access_key(secret);
    if let Some(token) = token {
        builder = builder.with_token(token);
    }
    if let Some(endpoint) = &config.store_endpoint {
        Url::parse(endpoint).ok().filter(|it| it.scheme().starts_with("http")).ok_or_else(
            || {
                Trouble::lasting(
                    "`store_endpoint` under [workers] must be a URL such as https://s3.example.com",
                )
            },
        )?;
        builder = builder.with_endpoint(endpoint);
    }
    builder
        .build()
        .map_err(|error| Trouble::lasting(format_args!("cannot use the store {url}: {error}")))
}

#[async_trait]
impl Store for Bucket {
    async fn put(&self, key: &str, content: Vec<u8>) -> Result<(), Trouble> {
        self.objects
            .put(&key.into(), content.into())
            .await
            .map(drop)
            .map_err(|it| self.trouble(&it))
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Trouble> {
        match async { self.objects.get(&key.into()).await?.bytes().await }.await {
            Ok(content) => Ok(Some(content.into())),
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.trouble(&error)),
        }
    }

    async fn remove(&self, folder: &str) -> Result<u64, Trouble> {
        let removed = async {
            let found: Vec<_> = self.objects.list(Some(&folder.into())).try_collect().await?;
            let bytes = found.iter().map(|object| object.size).sum();
            let paths = futures::stream::iter(found).map(|object| Ok(object.location));
            self.objects.delete_stream(paths.boxed()).try_for_each(async |_| Ok(())).await?;
            Ok(bytes)
        };
        removed.await.map_err(|error| self.trouble(&error))
    }
}

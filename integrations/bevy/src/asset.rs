//! Script files, which come through the asset server.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use bevy_asset::io::{AssetReaderError, ErasedAssetReader, Reader};
use bevy_asset::{
    Asset, AssetId, AssetLoader, AssetPath, AssetServer, AssetServerMode, Handle, LoadContext,
};
use bevy_reflect::TypePath;
use bevy_tasks::block_on;
use bevy_tasks::futures_lite::StreamExt;

/// A `.lua`, `.py` or `.rhai` file. It stands for the file, whose text the plugin reads when a VM needs it.
#[derive(Asset, TypePath, Debug)]
#[non_exhaustive]
pub struct ScriptAsset;

#[derive(TypePath)]
pub(crate) struct ScriptLoader;

impl AssetLoader for ScriptLoader {
    type Asset = ScriptAsset;
    type Settings = ();
    type Error = io::Error;

    async fn load(
        &self,
        _: &mut dyn Reader,
        (): &(),
        _: &mut LoadContext<'_>,
    ) -> io::Result<ScriptAsset> {
        Ok(ScriptAsset)
    }

    fn extensions(&self) -> &[&str] {
        &["lua", "py", "rhai"]
    }
}

/// What a VM calls an asset: `ai/guard.lua`, or `pak:/ai/guard.lua` for one in the source `pak`.
///
/// Every spelling of a path gives one name, since the name decides whether a file is a mod's. It is `None` for a
/// path that leaves its source.
pub(crate) fn file_name(path: &str) -> Option<String> {
    let (source, path) = path.split_once(":/").map_or((None, path), |it| {
        (Some(it.0), it.1.trim_start_matches('/'))
    });
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            // Windows ignores these at the end of a name, and reads a `:` as a drive or a stream.
            _ if part.ends_with(['.', ' ']) || part.contains([':', '\0']) => return None,
            _ => parts.push(part),
        }
    }
    let is_inside =
        !path.starts_with(['/', '\\']) && !source.is_some_and(|it| it.contains(['/', '\\']));
    is_inside
        .then(|| source.map(|it| format!("{it}:/")).unwrap_or_default() + parts.join("/").as_str())
}

pub(crate) fn name_of(path: &AssetPath<'_>) -> Option<String> {
    file_name(&path.without_label().to_string())
}

pub(crate) fn asset_path(name: &str) -> AssetPath<'static> {
    match name.split_once(":/") {
        Some((source, path)) => AssetPath::from(PathBuf::from(path)).with_source(source.to_owned()),
        None => PathBuf::from(name).into(),
    }
}

/// A file's content, and the handle that keeps it watched.
type Watched = (Vec<u8>, Handle<ScriptAsset>);

/// The files that VMs have read.
///
/// An import cannot wait for a later frame, so the first read of a file blocks. The file is also loaded as an
/// asset, which makes the watcher report its changes.
pub(crate) struct Files {
    server: AssetServer,
    read: RefCell<HashMap<String, Watched>>,
}

impl Files {
    pub fn new(server: AssetServer) -> Self {
        Self {
            server,
            read: RefCell::default(),
        }
    }

    fn with_reader<T>(
        &self,
        name: &str,
        read: impl AsyncFnOnce(&dyn ErasedAssetReader, &Path) -> Result<T, AssetReaderError>,
    ) -> io::Result<T> {
        let path = asset_path(name);
        let source = self
            .server
            .get_source(path.source())
            .map_err(io::Error::other)?;
        let reader = match self.server.mode() {
            AssetServerMode::Unprocessed => source.reader(),
            AssetServerMode::Processed => source.processed_reader().map_err(io::Error::other)?,
        };
        block_on(read(reader, path.path())).map_err(|error| match error {
            AssetReaderError::NotFound(_) => {
                io::Error::new(io::ErrorKind::NotFound, "there is no such file")
            }
            AssetReaderError::Io(error) => io::Error::new(error.kind(), error),
            error => io::Error::other(error),
        })
    }

    fn read_anew(&self, name: &str) -> io::Result<Vec<u8>> {
        self.with_reader(name, async |reader, path| {
            let mut bytes = Vec::new();
            reader.read(path).await?.read_to_end(&mut bytes).await?;
            Ok(bytes)
        })
    }

    pub fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        if let Some(known) = self.read.borrow().get(name) {
            return Ok(known.0.clone());
        }
        let bytes = self.read_anew(name)?;
        yaga::unmetered(|| {
            self.read
                .borrow_mut()
                .insert(name.to_owned(), (bytes.clone(), self.handle(name)))
        });
        Ok(bytes)
    }

    pub fn handle(&self, name: &str) -> Handle<ScriptAsset> {
        yaga::unmetered(|| self.server.load(asset_path(name)))
    }

    /// The names of the folders inside one, in alphabetical order.
    pub fn folders_in(&self, name: &str) -> io::Result<Vec<String>> {
        self.with_reader(name, async |reader, path| {
            let (mut entries, mut folders) = (reader.read_directory(path).await?, Vec::new());
            while let Some(entry) = entries.next().await {
                if reader.is_directory(&entry).await? {
                    folders.extend(
                        entry
                            .file_name()
                            .map(|it| it.to_string_lossy().into_owned()),
                    );
                }
            }
            folders.sort();
            Ok(folders)
        })
    }

    /// Reads a file again that the asset server has loaded, since what that read may be out of date by now.
    /// Returns `None` for one that no VM has read, and else whether it has changed.
    pub fn update(&self, id: AssetId<ScriptAsset>) -> Option<bool> {
        let (name, mut read) = (name_of(&self.server.get_path(id)?)?, self.read.borrow_mut());
        let (known, _) = read.get_mut(&name)?;
        let changed = self.read_anew(&name).ok().filter(|it| it != known);
        Some(changed.map(|it| *known = it).is_some())
    }
}

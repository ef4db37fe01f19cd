//! `jobs.json`, which is replaced whole. The process that may use it holds a lock on `jobs.lock`.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use crate::ros::node::journal::create_folder;
use crate::run::JobState;

const VERSION: u64 = 1;
const MAX_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum JobFileError {
    #[error("another process of this node's name uses {}; the tree waits until it ends", .0.display())]
    InUse(PathBuf),
    #[error("cannot read the saved state {}: {cause}; the tree waits until it can be read or is removed", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("the saved state {} {flaw}; it is set aside, and the tree starts afresh", path.display())]
    Refused { path: PathBuf, flaw: Flaw },
    /// With no state on disk, none can be out of date.
    #[error("cannot save to state_dir {}: {cause}; the jobs go on, but a restart would lose them", folder.display())]
    NeverWritten { folder: PathBuf, cause: io::Error },
    #[error("cannot save to state_dir {}: {cause}; persisted steps wait, since a restart would repeat them", folder.display())]
    OutOfDate { folder: PathBuf, cause: io::Error },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error("is damaged: {0}")]
    Torn(#[from] serde_json::Error),
    #[error("is damaged: its checksum is wrong")]
    Checksum,
    #[error("has the format version {0}, and this release reads version {VERSION}")]
    Version(Json),
    #[error("belongs to the node {0}")]
    Foreign(Json),
}

pub(super) struct JobFile {
    folder: PathBuf,
    path: PathBuf,
    lock: Option<File>,
    /// Whether the next process would resume from a file that is there.
    is_live: bool,
}

impl JobFile {
    pub fn new(folder: PathBuf) -> Self {
        Self { path: folder.join("jobs.json"), folder, lock: None, is_live: false }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn read(&mut self) -> Result<JobState, JobFileError> {
        // A folder that cannot be written is reported by the first save.
        if self.take_lock().is_err_and(|why| why.kind() == ErrorKind::WouldBlock) {
            return Err(JobFileError::InUse(self.path.clone()));
        }
        let mut bytes = Vec::new();
        let file = File::open(&self.path);
        match file.and_then(|file| file.take(MAX_BYTES as u64).read_to_end(&mut bytes)) {
            Err(why) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(JobState::default());
            }
            // Nothing can have been saved in a folder that this user may not enter.
            Err(_) if !self.path.exists() => return Ok(JobState::default()),
            Err(cause) => return Err(JobFileError::Unreadable { path: self.path.clone(), cause }),
            Ok(_) => {}
        }
        let state = self.parse(&bytes).map_err(|flaw| {
            fs::rename(&self.path, self.path.with_extension("refused")).ok();
            JobFileError::Refused { path: self.path.clone(), flaw }
        })?;
        self.is_live = true;
        Ok(state)
    }

    pub fn write(&mut self, state: &JobState) -> Result<(), JobFileError> {
        self.replace(state).map_err(|cause| {
            let folder = self.folder.clone();
            let is_gone = self.path.try_exists().is_ok_and(|exists| !exists);
            if self.is_live && !is_gone {
                JobFileError::OutOfDate { folder, cause }
            } else {
                JobFileError::NeverWritten { folder, cause }
            }
        })
    }

    fn owner(&self) -> Json {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into()
    }

    fn parse(&self, bytes: &[u8]) -> Result<JobState, Flaw> {
        let mut file: serde_json::Map<String, Json> = serde_json::from_slice(bytes)?;
        let mut take = |name| file.remove(name).unwrap_or_default();
        let [version, node, checksum, state] =
            ["version", "node", "checksum", "state"].map(&mut take);
        if version != VERSION {
            Err(Flaw::Version(version))
        } else if node != self.owner() {
            Err(Flaw::Foreign(node))
        } else if checksum != checksum_of(&state) {
            Err(Flaw::Checksum)
        } else {
            Ok(serde_json::from_value(state)?)
        }
    }

    fn replace(&mut self, state: &JobState) -> io::Result<()> {
        self.take_lock()?;
        let state = serde_json::to_value(state)?;
        let mut content = json!({"version": VERSION, "node": self.owner()});
        content["checksum"] = checksum_of(&state).into();
        content["state"] = state;
        let bytes = serde_json::to_vec(&content)?;
        if bytes.len() > MAX_BYTES {
            return Err(io::Error::other(format!("the state is above {} MiB", MAX_BYTES >> 20)));
        }
        let draft = self.path.with_extension("tmp");
        let mut file = File::create(&draft)?;
        file.write_all(&bytes)?;
        file.sync_data()?;
        fs::rename(draft, &self.path)?;
        self.is_live = true;
        File::open(&self.folder)?.sync_all()
    }

    /// Takes it again if the folder has been deleted.
    fn take_lock(&mut self) -> io::Result<()> {
        let path = self.path.with_extension("lock");
        if self.lock.is_none() || !path.exists() {
            create_folder(&self.folder)?;
            let lock = File::options().create(true).append(true).open(path)?;
            lock.try_lock().map_err(|why| match why {
                TryLockError::WouldBlock => ErrorKind::WouldBlock.into(),
                TryLockError::Error(why) => why,
            })?;
            self.lock = Some(lock);
        }
        Ok(())
    }
}

fn checksum_of(state: &Json) -> u32 {
    crc32fast::hash(state.to_string().as_bytes())
}

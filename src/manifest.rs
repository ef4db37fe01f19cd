//! Node manifests.

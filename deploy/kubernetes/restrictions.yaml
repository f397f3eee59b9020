# A patch for every daemon's pod.
- { op: add, path: /spec/template/spec/automountServiceAccountToken, value: false }
- { op: add, path: /spec/template/spec/enableServiceLinks, value: false }
- op: add
  path: /spec/template/spec/securityContext
  value: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
- { op: add, path: /spec/template/spec/volumes, value: [{ name: tmp, emptyDir: {} }] }
- { op: add, path: /spec/template/spec/containers/0/volumeMounts, value: [{ name: tmp, mountPath: /tmp }] }
- { op: add, path: /spec/template/spec/containers/0/securityContext/allowPrivilegeEscalation, value: false }
- { op: add, path: /spec/template/spec/containers/0/securityContext/readOnlyRootFilesystem, value: true }
- { op: add, path: /spec/template/spec/containers/0/securityContext/capabilities, value: { drop: [ALL] } }

# What start-replicas lays over refbox's own manifests.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: refbox
resources: [refbox]
secretGenerator:
- {name: refbox-keys, files: [cluster.key, lab-ca.crt], options: {disableNameSuffixHash: true}}
patches:
- target: {kind: Service}
  patch: |
    - {op: add, path: /spec/type, value: NodePort}
    - {op: add, path: /spec/ports/0/nodePort, value: 30787}
- target: {kind: StatefulSet}
  patch: |
    - {op: replace, path: /spec/replicas, value: @COUNT@}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --plain-http}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --runsc=/opt/gvisor/runsc}
    - {op: remove, path: /spec/template/spec/containers/0/resources}
    - {op: remove, path: /spec/template/spec/containers/0/startupProbe/httpGet/scheme}
    - {op: remove, path: /spec/template/spec/containers/0/livenessProbe/httpGet/scheme}
    - {op: remove, path: /spec/template/spec/containers/0/readinessProbe/httpGet/scheme}
# When a check breaks the node's runtime, the replicas must see that.
- patch: |
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: refbox}
    spec:
      template:
        spec:
          containers:
          - name: refbox
            volumeMounts:
            - {name: runtime, mountPath: /opt, mountPropagation: HostToContainer}
            - {name: images, mountPath: /var/cache/sandproof}
          volumes:
          - {name: runtime, hostPath: {path: /opt}}
          - {name: images, hostPath: {path: /var/cache/sandproof}}

apiVersion: apps/v1
kind: StatefulSet
metadata: {name: refbox}
spec:
  replicas: 3
  serviceName: refbox
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: refbox}
  template:
    metadata:
      labels: {app.kubernetes.io/name: refbox}
    spec:
      serviceAccountName: refbox
      enableServiceLinks: false
      # The policy's drain_sec, which is 300 by default, and 45 s for the calls that are running then.
      terminationGracePeriodSeconds: 345
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: refbox}
      containers:
      - name: refbox
        image: localhost/refbox
        imagePullPolicy: IfNotPresent
        # A container's own cgroup is mounted read-only, and each sandbox needs one below it.
        command:
        - /bin/sh
        - -ec
        - |
          while read -r _ path type _; do
            case $type in cgroup | cgroup2) mount -o remount,bind,rw "$path" ;; esac
          done </proc/self/mounts
          case $POD_IP in *:*) POD_IP=[$POD_IP] ;; esac
          exec refbox serve --listen "$POD_IP:8787" --peer-listen "$POD_IP:8788" "$@"
        - refbox
        args:
        - --config=/etc/refbox/config.json
        - --state=/var/lib/refbox
        - --replica=$(POD_NAME)
        - --inward=$(NODE_IPS)
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: NODE_IPS, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}
        ports:
        - {name: api, containerPort: 8787}
        - {name: peers, containerPort: 8788}
        startupProbe:
          httpGet: {path: /livez, port: api, scheme: HTTPS}
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 180
        livenessProbe:
          httpGet: {path: /livez, port: api, scheme: HTTPS}
          timeoutSeconds: 10
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: api, scheme: HTTPS}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 2
        # Sandboxes count towards this. It holds the policy's max_sandboxes with their default budgets.
        resources:
          requests: {cpu: "2", memory: 16Gi}
          limits: {memory: 16Gi}
        # These are for the supervisor. It confines the workers and gVisor with filters of its own.
        securityContext:
          readOnlyRootFilesystem: true
          seccompProfile: {type: Unconfined}
          appArmorProfile: {type: Unconfined}
          capabilities:
            drop: [ALL]
            add: [CHOWN, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER, FSETID, KILL, NET_ADMIN,
                  NET_BIND_SERVICE, NET_RAW, SETGID, SETPCAP, SETUID, SYS_ADMIN, SYS_CHROOT,
                  SYS_PTRACE]
        volumeMounts:
        - {name: policy, mountPath: /etc/refbox, readOnly: true}
        - {name: state, mountPath: /var/lib/refbox}
        - {name: scratch, mountPath: /tmp}
      volumes:
      - name: policy
        projected:
          defaultMode: 0400
          sources:
          - configMap: {name: refbox-policy}
          - secret: {name: refbox-keys}
      - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
  - metadata: {name: state}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: refbox}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: refbox}

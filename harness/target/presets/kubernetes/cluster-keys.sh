#!/bin/bash
# For start-cluster, in its folder: makes the cluster's keys and accounts, and ./kubectl.
set -euo pipefail
mkdir -m 700 keys
cd keys

certify() {
	local name=$1 subject=$2
	shift 2
	openssl ecparam -name prime256v1 -genkey -noout -out "$name.key"
	openssl req -config /dev/null -x509 -days 30 -key "$name.key" -subj "$subject" \
		-out "$name.crt" "$@"
}

# account NAME USER GROUP
account() {
	local token
	token=$(openssl rand -hex 16)
	echo "$token,$2,$2,$3" >>tokens.csv
	cat >"$1.conf" <<END
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:6443", certificate-authority: ca.crt}}]
users: [{name: lab, user: {token: "$token"}}]
END
}

names=IP:127.0.0.1,IP:$NODE_IP,IP:$SERVICE_NET.1
names+=$(printf ',DNS:kubernetes%s' '' .default .default.svc .default.svc.cluster.local)
certify ca /CN=lab-cluster -addext basicConstraints=critical,CA:true
certify server /O=system:masters/CN=kube-apiserver -CA ca.crt -CAkey ca.key \
	-addext "subjectAltName=$names" -addext extendedKeyUsage=serverAuth,clientAuth
openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
account admin admin system:masters
account node system:node:node system:nodes

# The caller's home is a decoy, which kubectl would write its cache in.
cat >../kubectl <<END
#!/bin/sh
HOME=$HOME exec kubectl --kubeconfig=$PWD/admin.conf "\$@"
END
chmod +x ../kubectl

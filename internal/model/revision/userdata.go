package revision

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/bootstrap"
)

// userDataRecord is what a revision keeps of the Secrets that its user data is made from. The digests are keyed
// with the cluster's token key, so that those who may read MachineSets cannot test a guess at a password.
type userDataRecord struct {
	// Key tells that key from a later one.
	Key     string            `json:"key"`
	Secrets map[string]string `json:"secrets"`
}

func recordOf(names []string, secrets bootstrap.Secrets, key []byte) userDataRecord {
	digest := func(data map[string][]byte) string {
		mac := hmac.New(sha256.New, key)
		_, _ = io.WriteString(mac, v1.AnnotationUserData)
		_ = json.NewEncoder(mac).Encode(data) //nolint:errchkjson // Bytes always encode.
		return hex.EncodeToString(mac.Sum(nil)[:8])
	}
	record := userDataRecord{Key: digest(nil), Secrets: map[string]string{}}
	for _, name := range names {
		if data, exists := secrets[name]; exists {
			record.Secrets[name] = digest(data)
		}
	}
	return record
}

// UserDataRecord returns a new revision's v1.AnnotationUserData. It is "" if that names no Secret, or while one is missing.
func UserDataRecord(of *v1.Bootstrap, secrets bootstrap.Secrets, key []byte) string {
	names := of.Secrets()
	if len(names) == 0 || len(key) == 0 {
		return ""
	}
	record := recordOf(names, secrets, key)
	if len(record.Secrets) < len(names) {
		return ""
	}
	encoded, _ := json.Marshal(record) //nolint:errchkjson // Strings always encode.
	return string(encoded)
}

// UserDataChanges says how a revision's Secrets differ from its record, or that this cannot be told.
func UserDataChanges(set *v1.MachineSet, secrets bootstrap.Secrets, key []byte) (changes []string) {
	names := set.Spec.Template.Spec.Bootstrap.Secrets()
	now, then := recordOf(names, secrets, key), userDataRecord{}
	_ = json.Unmarshal([]byte(set.Annotations[v1.AnnotationUserData]), &then) // Without a record, it cannot be told.
	for _, name := range names {
		switch has, had := now.Secrets[name], then.Secrets[name]; {
		case has == "":
			changes = append(changes, fmt.Sprintf("Secret %s no longer exists, so revision %d can make no server until it is back", name, Number(set)))
		case had == "" || now.Key != then.Key:
			changes = append(changes, fmt.Sprintf("Secret %s may have changed since revision %d, which has no usable record of it; new servers get what it holds now", name, Number(set)))
		case has != had:
			changes = append(changes, fmt.Sprintf("Secret %s has changed since revision %d; new servers get what it holds now, so put the earlier content back yourself", name, Number(set)))
		}
	}
	return changes
}

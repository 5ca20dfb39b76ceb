package bootstrap

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	v1 "drover.dev/drover/api/v1"
)

// Secrets is the data of Secrets, by name.
type Secrets map[string]map[string][]byte

// MissingSecretError is Render's error for a Secret that does not exist.
type MissingSecretError struct{ Field, Name string }

func (e *MissingSecretError) Error() string {
	return fmt.Sprintf("%s: Secret %s does not exist", e.Field, e.Name)
}

// secretValue returns one value of a Secret. A dry run makes do without a Secret that it was not given.
func (in Input) secretValue(field string, ref v1.SecretRef, key string) ([]byte, error) {
	data, exists := in.Secrets[ref.Name]
	value, has := data[key]
	switch {
	case !exists && in.dryRun:
		return []byte("unknown"), nil
	case !exists:
		return nil, &MissingSecretError{Field: field, Name: ref.Name}
	case !has:
		return nil, fmt.Errorf("%s: Secret %s has no key %q; add it", field, ref.Name, key)
	}
	return value, nil
}

type login struct{ username, password string }

func (in Input) login(field string, ref v1.SecretRef) (login, error) {
	var values [2]string
	for i, key := range []string{"username", "password"} {
		value, err := in.secretValue(field, ref, key)
		if err != nil {
			return login{}, err
		}
		// A value made from a file ends as its line did.
		values[i] = strings.TrimRight(string(value), "\r\n")
		if values[i] == "" || !utf8.Valid(value) || strings.ContainsFunc(values[i], unicode.IsControl) {
			return login{}, fmt.Errorf("%s: the key %q of Secret %s must be one line of text", field, key, ref.Name)
		}
	}
	return login{username: values[0], password: values[1]}, nil
}

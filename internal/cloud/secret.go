package cloud

import "strings"

// SecretText returns a key of the account's Secret without the white space and the byte order mark that
// editors and scripts leave around a value. A blank key thus reads as one that is not set.
func (c Config) SecretText(key string) string {
	return strings.TrimSpace(strings.TrimPrefix(string(c.Secret[key]), "\ufeff"))
}

// Token returns the API token under the Secret's key "token". Offline there is none, and that is no error.
func (c Config) Token() (string, error) {
	switch token := c.SecretText("token"); {
	case c.Offline:
		return "", nil
	case token == "":
		return "", Refusal(Invalid, `the Secret has no key "token": put the API token there`)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", Refusal(Invalid, `the Secret's key "token" holds spaces or characters outside ASCII: put the API token there alone, as UTF-8`)
	default:
		return token, nil
	}
}

package bootstrap

import (
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func FuzzSubstitution(f *testing.F) {
	for _, text := range append([]string{"$", "${", "${DROVER_", "${DROVER_OTHER}", "$DROVER_NAME", "${drover_name}", "\xff"}, oddTexts...) {
		f.Add(text, "node", text)
	}
	f.Add("", "${DROVER_TOKEN}", "")
	f.Add("${DROVER_", "TOKEN", "}")
	f.Fuzz(func(t *testing.T, before, name, after string) {
		for _, variable := range []string{"NAME", "ENDPOINT", "TOKEN", "CA_BASE64", "CA_HASH", "LABELS", "TAINTS"} {
			if strings.Contains(before+"\n"+after, "${DROVER_"+variable+"}") {
				t.Skip("the text must hold no variable of its own")
			}
		}
		in := input(v1.KubeadmBootstrap{})
		in.Name = name
		text := []byte(before + "${DROVER_NAME}" + after)
		// What is filled in is never read again, and all else stays as it is.
		if got, err := substitute(in, text); err != nil || string(got) != before+name+after {
			t.Errorf("%q with the name %q becomes %q (%v)", text, name, got, err)
		}
	})
}

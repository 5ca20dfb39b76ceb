package manifest_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/test/lab"
)

const account = `apiVersion: drover.dev/v1
kind: CloudAccount
metadata:
  name: vultr
spec:
  provider: vultr
  secretRef:
    name: vultr
`

const pool = `apiVersion: drover.dev/v1
kind: MachineDeployment
metadata:
  name: pool
spec:
  clusterName: home
  replicas: 3
  template:
    metadata:
      labels: {tier: web}
    spec:
      accountName: vultr
      version: v1.34.3
      nodeLabels: {tier: web}
      nodeAnnotations: {note: "a/é😀"}
      instance:
        types: [small]
        image: "2284"
        vultr: {enableIPv6: true}
`

const clean = account + "---\n" + pool

func decode(text string) ([]client.Object, error) {
	objects, err := manifest.Source{Paths: []string{"-"}, Stdin: strings.NewReader(text)}.Objects()
	var typed []client.Object
	for _, object := range objects {
		typed = append(typed, object.Typed)
	}
	return typed, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func item(text string) string { return "- " + edit(strings.TrimSpace(text), "\n", "\n  ") + "\n" }

func asJSON(text string) string { return string(must(yaml.YAMLToJSON([]byte(text)))) }

func asPeopleSaveIt() map[string]string {
	crlf := edit(clean, "\n", "\r\n")
	return map[string]string{
		"CRLF":               crlf,
		"no last newline":    strings.TrimSpace(clean),
		"byte-order marks":   "\ufeff" + clean,
		"PowerShell":         must(utf.UTF16(utf.LittleEndian, utf.UseBOM).NewEncoder().String(crlf)),
		"comments":           "# ours\n" + edit(clean, "\n", " # why\n"),
		"empty documents":    "---\n---\n# nothing\n---\n" + account + "...\n---\nnull\n---\n" + pool + "---\n",
		"other kinds":        "apiVersion: cluster.x-k8s.io/v1beta1\nkind: MachineDeployment\nspec: {x: 1}\n---\n" + clean,
		"List":               "apiVersion: v1\nkind: List\nitems:\n" + item(account) + item(pool),
		"empty List":         "apiVersion: v1\nkind: List\nitems:\n---\n" + clean,
		"list of one kind":   "apiVersion: drover.dev/v1\nkind: CloudAccountList\nitems:\n" + item(strings.SplitN(account, "\n", 3)[2]) + "---\n" + pool,
		"JSON stream":        asJSON(account) + "\n" + edit(asJSON(pool), "a/é😀", `a\/\u00e9\ud83d\ude00`, ",", ",\n\t"),
		"JSON documents":     asJSON(account) + "\n---\n" + asJSON(pool),
		"alias":              edit(clean, " labels: {", " labels: &web {", "nodeLabels: {tier: web}", "nodeLabels: *web"),
		"merge":              edit(clean, "nodeLabels: {tier: web}", "nodeLabels: {<<: [{tier: db}], tier: web}"),
		"bare image id":      edit(clean, `"2284"`, "2284"),
		"yes":                edit(clean, "true", "yes"),
		"empty field":        edit(clean, "  replicas", "  strategy:\n  replicas"),
		"whole float":        edit(clean, "replicas: 3", "replicas: 3.0"),
		"tab after a colon":  edit(clean, "replicas: 3", "replicas:\t3"),
		"null creation time": edit(clean, "  name: pool", "  name: pool\n  creationTimestamp: null"),
	}
}

func TestEveryWayOfSavingGivesTheCleanResult(t *testing.T) {
	want := must(decode(clean))
	if len(want) != 2 {
		t.Fatalf("the clean file gave %d objects", len(want))
	}
	for name, text := range asPeopleSaveIt() {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func mistakes() map[string][2]string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return map[string][2]string{
		"CR":                {edit(clean, "\n", "\r"), ":10: kubectl would never see this object; save the file with LF"},
		"joined marks":      {"\ufeff" + account + "\ufeff---\n" + pool, "starts with a byte-order mark"},
		"UTF-16, no mark":   {must(utf.UTF16(utf.BigEndian, utf.IgnoreBOM).NewEncoder().String(clean)), "this line is not UTF-8; save the file as UTF-8"},
		"JSON array":        {"[" + asJSON(account) + "]", ":1: kubectl takes no bare list"},
		"object after ---":  {account + "--- " + asJSON(pool), "kubectl cannot read this object; leave --- on a line of its own"},
		"ended, and empty":  {clean + "---\n...\n", "kubectl cannot read the end of this file"},
		"misspelt":          {edit(pool, "replicas", "replcias"), `:7: MachineDeployment/pool: spec.replcias: unknown field; did you mean "replicas"?`},
		"letter case":       {edit(pool, "clusterName", "clustername"), `:6: MachineDeployment/pool: spec.clustername: unknown field; letter case matters: write "clusterName"`},
		"case of Kind":      {edit(pool, "kind", "Kind"), `:2: unknown field "Kind"; did you mean "kind"?`},
		"case of the kind":  {edit(pool, "MachineDeployment", "machinedeployment"), `:2: machinedeployment/pool: kind: unknown kind; did you mean "MachineDeployment"?`},
		"group":             {edit(pool, "drover.dev", "drover.io"), ":1: MachineDeployment/pool: apiVersion: \"drover.io/v1\" is not served; write drover.dev/v1"},
		"misplaced":         {edit(pool, "        image", "      image", "        vultr: {enableIPv6: true}\n", ""), ":18: MachineDeployment/pool: spec.template.spec.image: unknown field; check the indentation: it belongs at spec.template.spec.instance.image"},
		"duplicate":         {pool + "  replicas: 4\n", `:20: "replicas" is already set on line 7; keep one of them`},
		"duplicate in JSON": {"{\"kind\": 1,\n\"kind\": 2}", `:2: "kind" is already set on line 1`},
		"no separator":      {account + pool, `:9: "apiVersion" is already set on line 1; put a line of ---`},
		"tab":               {edit(pool, "  replicas", "\treplicas"), ":7: this line is indented with a tab"},
		"tab after spaces":  {edit(pool, "      version", "    \tversion"), ":13: this line is indented with a tab"},
		"indentation":       {edit(pool, "      version", "     version"), ":13: not valid YAML: indent this line"},
		"no space":          {edit(pool, "replicas: 3", "replicas:3"), ":7: a space is missing"},
		"no-break spaces":   {edit(account, "  name: vultr\nspec", "\u00a0\u00a0name: vultr\nspec"), ":4: this line is indented with no-break spaces"},
		"quoted number":     {edit(pool, "replicas: 3", `replicas: "3"`), "spec.replicas: must be a whole number; remove the quotes"},
		"huge number":       {edit(pool, "replicas: 3", "replicas: 3000000000"), "spec.replicas: 3000000000 is too large"},
		"bare label":        {edit(pool, "nodeLabels: {tier: web}", "nodeLabels: {country: no}"), `nodeLabels.country: must be text; put it in quotes: "no"`},
		"octal image":       {edit(pool, `"2284"`, "0123"), `:18: MachineDeployment/pool: spec.template.spec.instance.image: must be text; put it in quotes: "0123"`},
		"one type":          {edit(pool, "[small]", "small"), "instance.types: must be a list"},
		"bare none":         {pool + "      bootstrap:\n        none:\n", ":21: MachineDeployment/pool: spec.template.spec.bootstrap.none: is empty, which counts as unset"},
		"late merge":        {edit(pool, "nodeLabels: {tier: web}", "nodeLabels: {tier: web, <<: {tier: db}}"), ":14: kubectl lets this merge override"},
		"far anchor":        {edit(clean, "provider: vultr", "provider: &v vultr", "accountName: vultr", "accountName: *v"), ":21: this alias names an anchor of an earlier document"},
		"no anchor":         {edit(pool, "home", "*home"), ":6: no anchor of this name"},
		"JSON comma":        {"{\"a\": 1\n\"b\": 2}", ":2: not valid JSON"},
		"Latin-1":           {account + "# caf\xe9\n", ":9: this line is not UTF-8"},
		"escape in a key":   {pool + `"\e[2J": 1`, `\x1b[2J: unknown field`},
		"fence":             {"```yaml\n" + account + "```\n", ":1: this is Markdown's fence"},
		"slashes":           {"// ours\n{\n\"kind\": 1}", ":1: a comment starts with #"},
		"no-break space":    {edit(pool, "replicas: 3", "replicas:\u00a03"), ":7: a no-break space follows the colon"},
		"many values":       {strings.Repeat("1,", manifest.MaxMarks+1), ":1: the file is over the limit of 500000"},
		"prose":             {"hello", ":1: this is not a Kubernetes object"},
		"alias bomb":        {bomb, ":5: aliases stand for more than the limit"},
		"long alias":        {"a: &a " + strings.Repeat("x", 10_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]", ":2: aliases stand for more than the limit"},
		"alias loop":        {"a: &a [*a]", ":1: values are nested over the limit of 64"},
		"deep YAML":         {strings.Repeat("[", 20_000), ":1: values are nested over the limit of 64"},
		"deep JSON":         {strings.Repeat(`{"a":`, 20_000), ":1: values are nested over the limit of 64"},
	}
}

func TestAMistakeGetsOneLineWithTheFix(t *testing.T) {
	for name, mistake := range mistakes() {
		_, err := decode(mistake[0])
		if problems, _ := errors.AsType[manifest.Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), mistake[1]) {
			t.Errorf("%s:\n got %v\nwant %s", name, err, mistake[1])
		}
	}
}

type endless struct{ read int }

func (e *endless) Read(into []byte) (int, error) {
	e.read += len(into)
	return len(into), nil
}

func TestAnEndlessStreamIsRefusedAtTheLimit(t *testing.T) {
	stream := &endless{}
	_, err := manifest.Source{Paths: []string{"-"}, Stdin: stream}.Read()
	if err == nil || !strings.Contains(err.Error(), "limit of 8 MiB") || stream.read > manifest.MaxBytes+1 {
		t.Errorf("after %d bytes: %v", stream.read, err)
	}
}

func TestFolders(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"a.yaml": account, "b.JSON": asJSON(pool), "README.md": "no", "._a.yaml": "\x00", "more/c.yml": account} {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for recursive, want := range map[bool]string{false: "a.yaml b.JSON ", true: "a.yaml b.JSON c.yml "} {
		got := ""
		for _, document := range must(manifest.Source{Paths: []string{folder, filepath.Join(folder, "a.yaml")}, Recursive: recursive}.Read()) {
			got += filepath.Base(document.File) + " "
		}
		if got != want {
			t.Errorf("recursive %v: read %s", recursive, got)
		}
	}
	for _, path := range []string{t.TempDir(), filepath.Join(folder, "missing.yaml")} {
		if _, err := (manifest.Source{Paths: []string{path}}).Read(); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestScalarsMeanWhatTheyMeanToKubectl(t *testing.T) {
	for _, scalar := range strings.Fields(`yes "yes" Off n 0644 0o17 0x1F 1_000 1e3 1.10 22:30 2030-01-31 2030-01-31T22:00:00Z v1.2 +5 .5 =`) {
		text := fmt.Sprintf("apiVersion: v1\nkind: Thing\nvalue: %s\n", scalar)
		documents, problems := manifest.Parse("thing", []byte(text))
		if len(problems) > 0 || string(must(documents[0].JSON())) != asJSON(text) {
			t.Errorf("%s: got %v %v, want %s", scalar, documents[0].Root.Value(), problems, asJSON(text))
		}
	}
}

func FuzzObjects(f *testing.F) {
	for _, text := range asPeopleSaveIt() {
		f.Add([]byte(text))
	}
	for _, mistake := range mistakes() {
		if len(mistake[0]) < 700 && !strings.Contains(mistake[1], "aliases") {
			f.Add([]byte(mistake[0]))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := manifest.Source{Paths: []string{"-"}, Stdin: bytes.NewReader(data)}.Objects()
		problems, _ := errors.AsType[manifest.Problems](err)
		for _, problem := range problems {
			if problem.Line < 1 || problem.Line > len(data)+1 || strings.ContainsFunc(problem.Error(), unicode.IsControl) {
				t.Errorf("%q", problem.Error())
			}
		}
	})
}

func TestKubectlSeesTheSameObjectsInEveryFileThatPasses(t *testing.T) {
	kubectl := must(lab.FindPrograms(t.Context()))["kubectl"]
	for name, text := range asPeopleSaveIt() {
		want := ""
		for _, document := range must(manifest.Source{Paths: []string{"-"}, Stdin: strings.NewReader(text)}.Read()) {
			want += document.Kind + " "
		}
		command := exec.CommandContext(t.Context(), kubectl, "annotate", "--local", "-f", "-", "a=b", "-o", "jsonpath={.kind} ")
		command.Stdin, command.Env = strings.NewReader(text), []string{"KUBECONFIG=" + os.DevNull}
		if got, err := command.CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("%s: kubectl says %q (%v), and we read %q", name, got, err, want)
		}
	}
}

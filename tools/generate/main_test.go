package main

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedFilesAreUpToDate(t *testing.T) {
	for path, write := range generated {
		var fresh bytes.Buffer
		if err := write(&fresh); err != nil {
			t.Fatal(err)
		}
		if committed, err := os.ReadFile("../../" + path); err != nil || !bytes.Equal(committed, fresh.Bytes()) {
			t.Errorf("%s is out of date: run make generate (%v)", path, err)
		}
	}
}

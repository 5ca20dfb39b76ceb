package manifest

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

// Joining files with cat leaves a byte-order mark at the start of a line.
var lineEnds = strings.NewReplacer("\r\n"+byteOrderMark, "\n", "\n"+byteOrderMark, "\n", "\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// plainText returns a file as UTF-8 with LF line ends.
func plainText(data []byte) (string, *Problem) {
	if wide := wideEncoding(data); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(data)
		if err != nil {
			return "", &Problem{Line: 1, Message: "the text encoding is broken; save the file as UTF-8"}
		}
		data = decoded
	}
	// DOS's copy command ends a file with Ctrl-Z.
	text := strings.TrimSuffix(lineEnds.Replace(strings.TrimLeft(string(data), byteOrderMark)), "\x1a")
	for offset, r := range text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(text[offset:], string(utf8.RuneError)):
			return "", &Problem{Line: lineAt(text, offset), Message: "this line is not UTF-8; save the file as UTF-8"}
		case r < ' ' && r != '\n' && r != '\t', r >= 0x7f && r < 0xa0:
			return "", &Problem{Line: lineAt(text, offset), Message: fmt.Sprintf("the control character %U cannot be in a manifest; remove it", r)}
		}
	}
	return text, nil
}

// wideEncoding knows UTF-16 and UTF-32 by their mark, or else by the zeros around a first letter that is ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
		return nil
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case starts("\xff\xfe"), data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case starts("\xfe\xff"), data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

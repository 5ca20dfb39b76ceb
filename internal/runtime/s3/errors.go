package s3

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"drover.dev/drover/internal/cloud/sanitize"
)

// Error is a failure of the store, in words that are fit for a status.
type Error struct{ message string }

func (e *Error) Error() string { return e.message }

// failed leaves out the SDK's request ids, which would rewrite a status at every try. It returns nil for nil.
func (s *Store) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	words := err.Error()
	reply, replied := errors.AsType[*smithyhttp.ResponseError](err)
	if unsent, is := errors.AsType[*smithyhttp.RequestSendError](err); is {
		words = "no reply from the store: " + unsent.Err.Error()
	} else if refusal, is := errors.AsType[smithy.APIError](err); is && replied {
		words = fmt.Sprintf("%s: %s (HTTP %d)", refusal.ErrorCode(), refusal.ErrorMessage(), reply.HTTPStatusCode())
	} else if _, is := errors.AsType[*http.MaxBytesError](err); is {
		words = fmt.Sprintf("the reply is over the limit of %d MiB", maxReply>>20)
	} else if replied && reply.HTTPStatusCode() != 0 {
		words = fmt.Sprintf("the store's reply (HTTP %d) could not be read; check that the URL is its S3 endpoint", reply.HTTPStatusCode())
	}
	for _, secret := range s.secrets {
		// A shorter one would match ordinary words.
		if len(secret) >= 12 {
			words = strings.ReplaceAll(words, secret, "[redacted]")
		}
	}
	return &Error{doing + ": " + sanitize.Message(words)}
}

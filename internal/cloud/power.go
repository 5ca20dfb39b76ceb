package cloud

import "context"

// UnlessOff drops a cloud's refusal to power off an instance that is off. Clouds have no code for that, and
// their words for it vary, so a lookup decides.
func UnlessOff(ctx context.Context, driver Driver, id string, err error) error {
	if Is(err, Invalid) || Is(err, Busy) {
		if instance, unseen := driver.Get(ctx, id); unseen == nil && instance.State == Stopped {
			return nil
		}
	}
	return err
}

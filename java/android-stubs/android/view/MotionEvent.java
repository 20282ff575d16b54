package android.view;

public abstract class MotionEvent {
    public static final int ACTION_DOWN = 0, ACTION_UP = 1, ACTION_MOVE = 2, ACTION_CANCEL = 3;
    public static final int ACTION_POINTER_DOWN = 5, ACTION_POINTER_UP = 6;

    public abstract int getActionMasked();

    public abstract int getActionIndex();

    public abstract int getPointerCount();

    public abstract int getPointerId(int index);

    public abstract float getX(int index);

    public abstract float getY(int index);
}

// One Qt Quick scene for each situation. The last argument names it.
import QtQuick
import QtQuick.Window

Window {
    id: window
    readonly property string situation: Qt.application.arguments[Qt.application.arguments.length - 1]
    readonly property bool rests: situation.startsWith("rests")
    width: situation === "fill" ? 1600 : 480
    height: situation === "fill" ? 1000 : 272
    visible: true
    color: "#183028"

    function compute(ms) {
        for (let start = Date.now(), sum = 0; Date.now() - start < ms;)
            sum += Math.sqrt(sum + 1)
    }

    Repeater {
        model: window.situation === "fill" ? 24 : 0
        Rectangle { anchors.fill: parent; color: "#10ffffff" }
    }
    Rectangle {
        x: 330; y: 90; width: 90; height: 90; color: "gold"
        onRotationChanged: if (window.situation === "slow-logic") window.compute(35)
        NumberAnimation on rotation {
            id: turn
            from: 0; to: 90; duration: 500
            running: !window.rests && window.situation !== "clock"
            loops: window.rests ? 1 : Animation.Infinite
        }
    }
    Text { id: label; x: 330; y: 20; color: "white" }
    Image { id: cover; cache: false }
    Timer {
        property int ticks
        interval: window.situation === "clock" ? 500 : 1300
        running: true; repeat: true
        onTriggered: {
            ticks++
            if (window.situation.endsWith("computes")) window.compute(150)
            if (window.situation === "slow-file") cover.source = "file://" + Qt.application.arguments[Qt.application.arguments.length - 2] + "?" + ticks
            if (window.situation === "clock") label.text = ticks
            if (window.rests) turn.start()
        }
    }
}

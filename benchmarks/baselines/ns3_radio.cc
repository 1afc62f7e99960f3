// One radio case in ns-3, with its defaults. Every node offers one message at a uniform moment of
// each step.
//
// Reads:  radio mbit bytes step_ms steps seed nodes, then x y vx vy peer for each node; a peer of
//         -1 is a broadcast.
// Prints: receptions, their mean delay in ms, and the CPU-seconds of set-up and run together.

#include <ns3/core-module.h>
#include <ns3/lr-wpan-module.h>
#include <ns3/mobility-module.h>
#include <ns3/network-module.h>
#include <ns3/wifi-module.h>

#include <cstring>
#include <ctime>
#include <iostream>
#include <vector>

using namespace ns3;

namespace {

struct Place {
    double x, y, vx, vy;
    int peer;
};

std::vector<Place> places;
std::vector<Time> offeredAt;  // by message
std::vector<bool> arrived;    // by message: a repeated unicast counts once
uint32_t payloadBytes;
long receptions = 0;
Time delays;

Ptr<Packet> NewMessage() {
    std::vector<uint8_t> payload(payloadBytes);
    uint32_t number = offeredAt.size();
    std::memcpy(payload.data(), &number, sizeof number);
    offeredAt.push_back(Simulator::Now());
    arrived.push_back(false);
    return Create<Packet>(payload.data(), payloadBytes);
}

void Count(Ptr<const Packet> packet) {
    uint32_t number;
    packet->CopyData(reinterpret_cast<uint8_t*>(&number), sizeof number);
    if (places[0].peer >= 0 && arrived[number]) return;
    arrived[number] = true;
    receptions++;
    delays += Simulator::Now() - offeredAt[number];
}

bool WifiReceives(Ptr<NetDevice>, Ptr<const Packet> packet, uint16_t, const Address&) {
    Count(packet);
    return true;
}

void WifiOffers(NetDeviceContainer* devices, int node) {
    Ptr<NetDevice> device = devices->Get(node);
    int peer = places[node].peer;
    device->Send(NewMessage(), peer < 0 ? device->GetBroadcast() : devices->Get(peer)->GetAddress(), 1);
}

NetDeviceContainer InstallWifi(NodeContainer& nodes, int mbit) {
    StringValue mode("OfdmRate" + std::to_string(mbit) + "Mbps");
    WifiHelper wifi;
    wifi.SetStandard(WIFI_STANDARD_80211a);
    wifi.SetRemoteStationManager("ns3::ConstantRateWifiManager", "DataMode", mode, "NonUnicastMode", mode);
    YansWifiPhyHelper phy;
    phy.SetChannel(YansWifiChannelHelper::Default().Create());
    WifiMacHelper mac;
    mac.SetType("ns3::AdhocWifiMac");
    NetDeviceContainer devices = wifi.Install(phy, mac, nodes);
    for (auto device = devices.Begin(); device != devices.End(); ++device)
        (*device)->SetReceiveCallback(MakeCallback(&WifiReceives));
    return devices;
}

Ptr<LrWpanMac> MacOf(NetDeviceContainer* devices, int node) {
    return DynamicCast<LrWpanNetDevice>(devices->Get(node))->GetMac();
}

void WpanReceives(McpsDataIndicationParams, Ptr<Packet> packet) { Count(packet); }

void WpanOffers(NetDeviceContainer* devices, int node) {
    int peer = places[node].peer;
    McpsDataRequestParams request;
    request.m_srcAddrMode = request.m_dstAddrMode = SHORT_ADDR;
    request.m_dstPanId = 0;
    request.m_dstAddr = peer < 0 ? Mac16Address("ff:ff") : MacOf(devices, peer)->GetShortAddress();
    request.m_txOptions = peer < 0 ? TX_OPTION_NONE : TX_OPTION_ACK;
    MacOf(devices, node)->McpsDataRequest(request, NewMessage());
}

NetDeviceContainer InstallWpan(LrWpanHelper& helper, NodeContainer& nodes) {
    NetDeviceContainer devices = helper.Install(nodes);
    helper.AssociateToPan(devices, 0);
    for (uint32_t node = 0; node < devices.GetN(); node++)
        MacOf(&devices, node)->SetMcpsDataIndicationCallback(MakeCallback(&WpanReceives));
    return devices;
}

}  // namespace

int main() {
    std::string radio;
    double mbit, stepMs;
    int steps, seed, count;
    std::cin >> radio >> mbit >> payloadBytes >> stepMs >> steps >> seed >> count;
    places.resize(count);
    for (Place& place : places) std::cin >> place.x >> place.y >> place.vx >> place.vy >> place.peer;
    if (!std::cin) return 2;

    std::clock_t began = std::clock();
    RngSeedManager::SetRun(seed + 1);
    NodeContainer nodes(count);
    for (int node = 0; node < count; node++) {
        auto motion = CreateObject<ConstantVelocityMobilityModel>();
        motion->SetPosition({places[node].x, places[node].y, 0});
        motion->SetVelocity({places[node].vx, places[node].vy, 0});
        nodes.Get(node)->AggregateObject(motion);
    }
    LrWpanHelper wpan;  // owns the channel, so it must outlive the run
    bool isWifi = radio == "wifi";
    NetDeviceContainer devices = isWifi ? InstallWifi(nodes, mbit) : InstallWpan(wpan, nodes);

    auto uniform = CreateObject<UniformRandomVariable>();
    for (int step = 0; step < steps; step++)
        Simulator::Schedule(Seconds(step * stepMs / 1000), [&] {
            for (int node = 0; node < count; node++)
                Simulator::ScheduleWithContext(node, Seconds(uniform->GetValue() * stepMs / 1000),
                                               isWifi ? &WifiOffers : &WpanOffers, &devices, node);
        });
    Simulator::Stop(Seconds(steps * stepMs / 1000));
    Simulator::Run();

    double spent = double(std::clock() - began) / CLOCKS_PER_SEC;
    double meanMs = receptions ? delays.GetSeconds() * 1000 / receptions : 0;
    std::cout << receptions << ' ' << meanMs << ' ' << spent << std::endl;
    Simulator::Destroy();
}
